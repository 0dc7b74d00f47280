#include "launcher/proxy/model_api.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "policy/support/encodings.h"

namespace berm {
namespace {

using nlohmann::json;

constexpr size_t kLongestName = 200;
constexpr uint64_t kMostTokens = uint64_t{1} << 32;

// Keeps only the members that can lead to a count or a model's name, so that a long conversation takes no
// memory and deep nesting does no harm.
json outline_of(std::string_view text) {
  constexpr int kDeepest = 5;
  const auto keep = [](int depth, json::parse_event_t event, const json& parsed) {
    if (event != json::parse_event_t::key) return depth <= kDeepest;
    constexpr std::string_view kBulky[] = {"messages", "contents", "content", "input", "output", "tools"};
    return std::count(std::begin(kBulky), std::end(kBulky), parsed.get_ref<const std::string&>()) == 0;
  };
  return json::parse(text, keep, false);
}

const json& member(const json& object, const char* name) {
  static const json kAbsent;
  const auto found = object.find(name);
  return found == object.end() ? kAbsent : *found;
}

std::optional<uint64_t> count_at(const json& object, const char* name) {
  const json& value = member(object, name);
  if (!value.is_number() || value.get<double>() < 0) return std::nullopt;
  return static_cast<uint64_t>(std::min(value.get<double>(), static_cast<double>(kMostTokens)));
}

std::string name_at(const json& object, const char* name) {
  const json& value = member(object, name);
  return value.is_string() ? value.get<std::string>().substr(0, kLongestName) : "";
}

bool ends_with_any(std::string_view text, std::initializer_list<std::string_view> endings) {
  return std::any_of(endings.begin(), endings.end(), [text](auto ending) { return text.ends_with(ending); });
}

// Of a member that is written twice, parsers take the last.
void ask_for_usage(std::string& body, const json& options) {
  json wanted = options.is_object() ? options : json::object();
  wanted["include_usage"] = true;
  body.insert(body.rfind('}'), ",\"stream_options\":" + wanted.dump());
}

}  // namespace

std::optional<Api> api_at(const std::string& path) {
  const std::string name = lower_case(path);
  if (ends_with_any(name, {":generatecontent", ":streamgeneratecontent"})) return Api::kGemini;
  if (ends_with_any(name, {"/completions", "/responses", "/responses/compact", "/embeddings"}))
    return Api::kOpenAi;
  const bool only_counts = name.find("count-tokens") != std::string::npos;
  if (!only_counts && ends_with_any(name, {"/v1/messages", ":rawpredict", ":streamrawpredict"}))
    return Api::kAnthropic;
  return std::nullopt;
}

ModelRequest read_model_request(const std::string& path, std::string& body) {
  const json document = outline_of(body);
  ModelRequest request{.model = name_at(document, "model"), .bytes = body.size()};
  constexpr std::string_view kModels = "/models/";
  if (const size_t at = path.rfind(kModels); at != std::string::npos) {
    const size_t start = at + kModels.size();
    request.model = path.substr(start, std::min(path.find(':', start) - start, kLongestName));
  }
  for (const char* name : {"max_tokens", "max_completion_tokens", "max_output_tokens"})
    request.most_output = count_at(document, name).value_or(request.most_output);
  // Google's backend for logins wraps the request.
  for (const json* inner : {&document, &member(document, "request")}) {
    request.most_output =
        count_at(member(*inner, "generationConfig"), "maxOutputTokens").value_or(request.most_output);
  }
  const json& options = member(document, "stream_options");
  if (lower_case(path).ends_with("/completions") && member(document, "stream") == true &&
      member(options, "include_usage") != true) {
    ask_for_usage(body, options);
  }
  return request;
}

// Clients try a 5xx or a 429 again, and take a 403 for a lapsed login. After a 400, Claude Code tries with
// fewer features and then with older models.
int final_status(Api api) { return api == Api::kAnthropic ? 402 : 400; }

std::string error_document(Api api, int status, const std::string& message) {
  json error{{"message", message}};
  if (api == Api::kGemini) {
    error.update({{"code", status}, {"status", "FAILED_PRECONDITION"}});
  } else {
    error["type"] = status == 402 ? "billing_error" : "invalid_request_error";
  }
  json document{{"error", error}};
  if (api == Api::kAnthropic) document["type"] = "error";
  return document.dump(-1, ' ', false, json::error_handler_t::replace);
}

void UsageReader::feed(std::string_view bytes) {
  reply_bytes_ += bytes.size();
  const size_t searched = pending_.size();
  if (pending_.size() < kLongestDocument) pending_.append(bytes);
  if (const size_t first = bytes.find_first_not_of(" \t\r\n"); !has_events_ && first != std::string::npos)
    has_events_ = bytes[first] != '{' && bytes[first] != '[';
  if (has_events_ != true) return;
  size_t start = 0;
  for (size_t end = pending_.find('\n', searched); end != std::string::npos;
       end = pending_.find('\n', start)) {
    read_text(std::string_view(pending_).substr(start, end - start));
    start = end + 1;
  }
  pending_.erase(0, start);
}

void UsageReader::read_text(std::string_view text) {
  if (text.starts_with("data:")) text.remove_prefix(5);
  if (text.find("\"usage") == std::string_view::npos) return;
  const json document = outline_of(text);
  if (!document.is_array()) return read_document(document);
  for (const json& part : document) read_document(part);
}

// Anthropic's first event wraps a "message". OpenAI's last, and Google's backend for logins, wrap a
// "response".
void UsageReader::read_document(const json& document) {
  for (const json* inner : {&document, &member(document, "message"), &member(document, "response")}) {
    const json& usage = member(*inner, api_ == Api::kGemini ? "usageMetadata" : "usage");
    if (!usage.is_object()) continue;
    read_usage(usage);
    if (std::string model = name_at(*inner, api_ == Api::kGemini ? "modelVersion" : "model"); !model.empty())
      usage_.model = std::move(model);
  }
}

// Every API repeats its counts so far, so the latest stands.
void UsageReader::read_usage(const json& usage) {
  const auto count = [&usage](const char* name) { return count_at(usage, name).value_or(0); };
  if (api_ == Api::kAnthropic) {
    usage_.input = count_at(usage, "input_tokens").value_or(usage_.input);
    usage_.output = count_at(usage, "output_tokens").value_or(usage_.output);
    usage_.cache_read = count_at(usage, "cache_read_input_tokens").value_or(usage_.cache_read);
    const uint64_t written =
        count_at(usage, "cache_creation_input_tokens").value_or(usage_.cache_write + usage_.cache_write_hour);
    const auto for_an_hour = count_at(member(usage, "cache_creation"), "ephemeral_1h_input_tokens");
    usage_.cache_write_hour = std::min(for_an_hour.value_or(usage_.cache_write_hour), written);
    usage_.cache_write = written - usage_.cache_write_hour;
    return;
  }
  // The other two count cached tokens within the prompt. Only Gemini counts thoughts apart from the output.
  uint64_t prompt = count("promptTokenCount") + count("toolUsePromptTokenCount");
  uint64_t cached = count("cachedContentTokenCount");
  usage_.output = count("candidatesTokenCount") + count("thoughtsTokenCount");
  if (api_ == Api::kOpenAi) {
    const bool is_chat = usage.contains("prompt_tokens");
    prompt = count(is_chat ? "prompt_tokens" : "input_tokens");
    const json& details = member(usage, is_chat ? "prompt_tokens_details" : "input_tokens_details");
    cached = count_at(details, "cached_tokens").value_or(0);
    usage_.cache_write = std::min(count_at(details, "cache_write_tokens").value_or(0), prompt);
    prompt -= usage_.cache_write;
    usage_.output = count(is_chat ? "completion_tokens" : "output_tokens");
  }
  usage_.cache_read = std::min(cached, prompt);
  usage_.input = prompt - usage_.cache_read;
}

Usage UsageReader::finish(bool is_whole) {
  constexpr uint64_t kBytesPerToken = 4;
  constexpr uint64_t kEventBytesPerToken = 16;  // most of an event is its frame
  read_text(pending_);
  usage_.estimated = !is_whole || usage_.total() == 0;
  if (!usage_.estimated) return usage_;
  if (usage_.prompt() == 0) usage_.input = request_bytes_ / kBytesPerToken + 1;
  usage_.output = std::max(usage_.output,
                           reply_bytes_ / (has_events_ == true ? kEventBytesPerToken : kBytesPerToken) + 1);
  return usage_;
}

}  // namespace berm
