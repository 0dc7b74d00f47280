#pragma once

// HTTP/1 messages. What the proxy passes on is written anew from what it parsed, so that the next hop cannot
// read a second request into it.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "policy/support/encodings.h"

namespace berm {

struct Head {
  std::string method;  // of a request
  std::string target;
  int status = 0;  // of a reply
  std::string reason;
  bool is_old = false;  // HTTP/1.0
  std::vector<std::pair<std::string, std::string>> fields;

  // Names are in any case. The values of a repeated field are joined by commas.
  std::string get(const char* name) const;
  void erase(const char* name);
  void set(const char* name, std::string value);
  // Says how the body is delimited: by this length or, with none, in chunks.
  void frame(std::optional<uint64_t> length);

  std::string text() const;
};

// Some of a chunked body. Empty bytes give nothing.
std::string chunk_of(std::string_view bytes);
inline constexpr std::string_view kLastChunk = "0\r\n\r\n";

// Reads one message as it arrives. Its head may be 64 KiB; its body has no limit, and is not kept.
class MessageReader {
 public:
  enum class Kind : uint8_t { kRequest, kReply, kReplyWithoutBody };

  explicit MessageReader(Kind kind);
  ~MessageReader();

  // Takes what it can from the front of `input`, and returns the body's share of that. It pauses once after
  // the head. `ended` says that no more will come.
  std::string feed(std::string& input, bool ended);

  // A phrase that says what is wrong with it, or "".
  const std::string& problem() const { return problem_; }
  bool has_head() const;
  bool is_done() const;

  // These need the head.
  Head& head() { return head_; }
  std::optional<uint64_t> length() const;
  bool is_chunked() const;
  bool keeps_alive() const;

  class Parser;

 private:
  Head head_;
  std::string body_;
  std::string problem_;
  std::unique_ptr<Parser> parser_;
};

}  // namespace berm
