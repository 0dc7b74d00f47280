#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace berm {

// Takes a Content-Encoding off a body as it streams by, in bounded memory.
class Decoder {
 public:
  // It returns false to stop.
  using Sink = std::function<bool(std::string_view)>;

  // For "", identity, gzip, deflate, br or zstd; otherwise null.
  static std::unique_ptr<Decoder> make(const std::string& coding);

  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  // False if the bytes are damaged, or the sink stopped.
  virtual bool feed(std::string_view bytes, const Sink& sink) = 0;
};

}  // namespace berm
