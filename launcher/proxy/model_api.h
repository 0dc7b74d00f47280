#pragma once

// What the APIs of language models say of tokens.

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "launcher/base/control/proxy_protocol.h"

namespace berm {

enum class Api : uint8_t { kAnthropic, kOpenAi, kGemini };

// A body, and a reply that is one JSON document, may be this long.
inline constexpr size_t kLongestDocument = 64 << 20;

// The API that a POST to this normalised path pays for, if any.
std::optional<Api> api_at(const std::string& path);

// Reads a request. If its reply would not report usage, it changes `body` to ask for that.
ModelRequest read_model_request(const std::string& path, std::string& body);

// The status of a refusal that its clients do not try again.
int final_status(Api api);

// An error as the API words one, which its clients show.
std::string error_document(Api api, int status, const std::string& message);

// Reads a reply as it streams by: server-sent events, or one document.
class UsageReader {
 public:
  UsageReader(Api api, uint64_t request_bytes) : api_(api), request_bytes_(request_bytes) {}

  void feed(std::string_view bytes);
  // What was not reported is estimated from the sizes. `is_whole` says that the reply was not cut short.
  Usage finish(bool is_whole);

 private:
  void read_text(std::string_view text);
  void read_document(const nlohmann::json& document);
  void read_usage(const nlohmann::json& usage);

  const Api api_;
  const uint64_t request_bytes_;
  uint64_t reply_bytes_ = 0;
  std::optional<bool> has_events_;
  std::string pending_;
  Usage usage_;
};

}  // namespace berm
