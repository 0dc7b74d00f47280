#include "launcher/proxy/message.h"

#include <strings.h>

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <charconv>

namespace berm {

namespace beast = boost::beast;

// What Beast's parsers of requests and of replies have in common.
class MessageReader::Parser {
 public:
  struct Progress {
    bool has_head = false;
    bool is_done = false;
    bool is_chunked = false;
    bool keeps_alive = false;
    std::optional<uint64_t> length;
  };

  virtual ~Parser() = default;
  virtual size_t take(std::string_view bytes, beast::error_code& error) = 0;
  virtual void take_end(beast::error_code& error) = 0;

  Progress progress;
};

namespace {

constexpr uint32_t kLongestHead = 64 * 1024;

template <bool kIsRequest>
class ParserOf : public MessageReader::Parser, beast::http::basic_parser<kIsRequest> {
 public:
  ParserOf(Head& head, std::string& body, bool has_no_body) : head_(head), body_(body) {
    this->header_limit(kLongestHead);
    this->body_limit(UINT64_MAX);
    this->skip(has_no_body);
  }

  size_t take(std::string_view bytes, beast::error_code& error) override {
    const size_t taken = this->put(boost::asio::buffer(bytes.data(), bytes.size()), error);
    note_progress();
    return taken;
  }

  void take_end(beast::error_code& error) override {
    if (!progress.has_head) {
      error = beast::http::error::partial_message;
      return;
    }
    this->put_eof(error);
    note_progress();
  }

 private:
  using Text = beast::string_view;
  using Code = beast::error_code;

  void note_progress() {
    if (!this->is_header_done()) return;
    progress = {true, this->is_done(), this->chunked(), this->keep_alive(), std::nullopt};
    if (const auto length = this->content_length()) progress.length = *length;
  }

  void on_request_impl(beast::http::verb /*verb*/, Text method, Text target, int version,
                       Code& /*e*/) override {
    head_ = {.method = std::string(method), .target = std::string(target), .is_old = version < 11};
  }
  void on_response_impl(int status, Text reason, int version, Code& /*e*/) override {
    head_ = {.status = status, .reason = std::string(reason), .is_old = version < 11};
  }
  // Trailers are dropped.
  void on_field_impl(beast::http::field /*field*/, Text name, Text value, Code& /*e*/) override {
    if (!progress.has_head) head_.fields.emplace_back(name, value);
  }
  size_t on_body_impl(Text bytes, Code& /*e*/) override {
    body_.append(bytes.data(), bytes.size());
    return bytes.size();
  }
  size_t on_chunk_body_impl(uint64_t /*left*/, Text bytes, Code& error) override {
    return on_body_impl(bytes, error);
  }
  void on_header_impl(Code& /*e*/) override {}
  void on_body_init_impl(const boost::optional<uint64_t>& /*length*/, Code& /*e*/) override {}
  void on_chunk_header_impl(uint64_t /*size*/, Text /*extensions*/, Code& /*e*/) override {}
  void on_finish_impl(Code& /*e*/) override {}

  Head& head_;
  std::string& body_;
};

}  // namespace

std::string Head::get(const char* name) const {
  std::string values;
  for (const auto& [each, value] : fields) {
    if (strcasecmp(each.c_str(), name) == 0) values.append(values.empty() ? "" : ", ").append(value);
  }
  return values;
}

void Head::erase(const char* name) {
  std::erase_if(fields, [name](const auto& field) { return strcasecmp(field.first.c_str(), name) == 0; });
}

void Head::set(const char* name, std::string value) {
  erase(name);
  fields.emplace_back(name, std::move(value));
}

void Head::frame(std::optional<uint64_t> length) {
  for (const char* name : {"Content-Length", "Transfer-Encoding", "Trailer"}) erase(name);
  length ? set("Content-Length", std::to_string(*length)) : set("Transfer-Encoding", "chunked");
}

std::string Head::text() const {
  const std::string version = is_old ? "HTTP/1.0" : "HTTP/1.1";
  std::string text = status == 0 ? method + " " + target + " " + version
                                 : version + " " + std::to_string(status) + " " + reason;
  for (const auto& [name, value] : fields) text.append("\r\n").append(name).append(": ").append(value);
  return text.append("\r\n\r\n");
}

std::string chunk_of(std::string_view bytes) {
  if (bytes.empty()) return "";
  char size[16];
  std::string chunk(size, std::to_chars(size, size + sizeof size, bytes.size(), 16).ptr);
  return chunk.append("\r\n").append(bytes).append("\r\n");
}

MessageReader::MessageReader(Kind kind) {
  if (kind == Kind::kRequest) {
    parser_ = std::make_unique<ParserOf<true>>(head_, body_, false);
  } else {
    parser_ = std::make_unique<ParserOf<false>>(head_, body_, kind == Kind::kReplyWithoutBody);
  }
}

MessageReader::~MessageReader() = default;

bool MessageReader::has_head() const { return problem_.empty() && parser_->progress.has_head; }
bool MessageReader::is_done() const { return problem_.empty() && parser_->progress.is_done; }
std::optional<uint64_t> MessageReader::length() const { return parser_->progress.length; }
bool MessageReader::is_chunked() const { return parser_->progress.is_chunked; }
bool MessageReader::keeps_alive() const { return parser_->progress.keeps_alive; }

std::string MessageReader::feed(std::string& input, bool ended) {
  if (!problem_.empty() || is_done()) return "";
  const bool had_head = has_head();
  std::string_view rest = input;
  beast::error_code error;
  while (!error && !rest.empty() && !is_done() && has_head() == had_head)
    rest.remove_prefix(parser_->take(rest, error));
  input.erase(0, input.size() - rest.size());

  if (error == beast::http::error::need_more) {
    // Beast sets no limit on the line before a chunk, nor on trailers.
    error = input.size() > kLongestHead ? beast::http::error::header_limit : beast::error_code();
  }
  if (!error && ended && !is_done() && has_head() == had_head) parser_->take_end(error);
  if (error) {
    problem_ = error == beast::http::error::header_limit ? "its head is too long" : error.message();
  } else if (has_head() && !had_head) {
    const std::string coding = lower_case(head_.get("Transfer-Encoding"));
    if (!coding.empty() && (coding != "chunked" || head_.is_old))
      problem_ = "its Transfer-Encoding is unknown";
  }
  return std::exchange(body_, {});
}

}  // namespace berm
