#include "launcher/base/events/secrets.h"

#include <algorithm>
#include <initializer_list>
#include <optional>

namespace berm {
namespace {

using Text = std::string_view;
constexpr size_t kNowhere = Text::npos;

constexpr bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_quote(char c) { return c == '"' || c == '\''; }
constexpr bool is_name_character(char c) {
  return is_upper(c) || is_lower(c) || is_digit(c) || c == '_' || c == '-';
}

bool is_one_of(Text text, std::initializer_list<Text> choices) {
  return std::find(choices.begin(), choices.end(), text) != choices.end();
}

bool ends_with_one_of(Text text, std::initializer_list<Text> endings) {
  return std::any_of(endings.begin(), endings.end(), [&](Text ending) { return text.ends_with(ending); });
}

// "--Api-Key" becomes "__api_key".
std::string folded(Text name) {
  std::string result(name);
  for (char& c : result) c = c == '-' ? '_' : is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
  return result;
}

// Only the end counts: --password-file and MAX_TOKENS name no secret.
bool is_secret_name(Text name) {
  if (name.starts_with("--no-")) return false;
  const std::string plain = "_" + folded(name);
  return name.ends_with("_KEY") || name.ends_with("_PWD") ||
         ends_with_one_of(
             plain, {"password", "passwd", "passphrase", "secret", "token", "apikey", "api_key", "accesskey",
                     "access_key", "secretkey", "secret_key", "private_key", "_pass", "_auth", "_credential",
                     "_credentials", "_bearer", "_sig", "_signature"});
}

bool is_secret_header(Text name) { return ends_with_one_of(folded(name), {"authorization", "cookie"}); }

// The length of a word's prefix if the word is a token of a well-known issuer, else 0.
size_t token_prefix(Text word) {
  constexpr Text kPrefixes[] = {"ghp_",   "gho_",  "ghu_",     "ghs_",     "ghr_",     "github_pat_",
                                "glpat-", "sk-",   "sk_live_", "sk_test_", "rk_live_", "xoxa-",
                                "xoxb-",  "xoxp-", "xapp-",    "AKIA",     "ASIA",     "AIza",
                                "npm_",   "hf_",   "pypi-",    "dop_v1_",  "eyJ"};
  constexpr size_t kShortestBody = 16;
  if (word.size() <= kShortestBody) return 0;
  for (const Text prefix : kPrefixes) {
    if (!word.starts_with(prefix) || word.size() < prefix.size() + kShortestBody) continue;
    // npm_config_global_prefix is a name.
    const auto random = [](char c) { return is_digit(c) || is_upper(c); };
    if (std::any_of(word.begin() + prefix.size(), word.end(), random)) return prefix.size();
  }
  return 0;
}

// What the words so far say of the next one.
class Context {
 public:
  enum class Value { kPlain, kSecret, kUserAndPassword };

  // Takes a word, and says what the word after it holds.
  Value note(Text word) {
    const Text program = word.substr(word.rfind('/') + 1);
    if (is_one_of(program, {"mysql", "mysqldump", "mysqladmin", "mariadb"})) joined_p_ = true;
    if (is_one_of(program, {"sshpass", "login"})) joined_p_ = separate_p_ = true;
    if (program == "curl") user_option_ = true;

    if (word == "-p" && separate_p_) {
      end_command();  // a later -p belongs to the program that sshpass starts
      return Value::kSecret;
    }
    if (user_option_ && is_one_of(word, {"-u", "-U", "--user", "--proxy-user"}))
      return Value::kUserAndPassword;
    const bool option = word.starts_with('-') && std::all_of(word.begin(), word.end(), is_name_character);
    return (option && is_secret_name(word)) || is_one_of(word, {"aws_secret_access_key", "_authToken"})
               ? Value::kSecret
               : Value::kPlain;
  }

  // As in `mysql -pPASSWORD`.
  bool is_joined_password(Text word) const { return joined_p_ && word.size() > 2 && word.starts_with("-p"); }
  void end_command() { *this = {}; }

 private:
  bool joined_p_ = false;
  bool separate_p_ = false;
  bool user_option_ = false;
};

// Copies text from left to right, leaving out the secrets.
class Masker {
 public:
  explicit Masker(Text text) : text_(text) {}

  std::string run() {
    while (at_ < text_.size()) {
      const char c = text_[at_];
      if (is_name_character(c)) {
        take_word();
      } else if (text_.substr(at_).starts_with("://")) {
        take_authority();
      } else {
        if (c == ';' || c == '|' || c == '&' || c == '\n') context_.end_command();
        ++at_;
      }
    }
    return result_.append(text_.substr(copied_));
  }

 private:
  struct Span {
    size_t from;
    size_t to;
  };

  char peek(size_t at) const { return at < text_.size() ? text_[at] : '\0'; }
  size_t until(Text stops, size_t from) const {
    return std::min(text_.find_first_of(stops, from), text_.size());
  }
  size_t past(Text skipped, size_t from) const {
    return std::min(text_.find_first_not_of(skipped, from), text_.size());
  }
  size_t end_of_word(size_t from) const {
    while (is_name_character(peek(from))) ++from;
    return from;
  }

  void hide(Span span) {
    if (span.from >= span.to) return;
    result_.append(text_.substr(copied_, span.from - copied_)).append(kMask);
    at_ = copied_ = span.to;
  }

  // A bare or quoted value. One that starts with an expansion says where the secret is, not what it is.
  Span value_at(size_t from) const {
    const bool escaped_quote = peek(from) == '\\' && is_quote(peek(from + 1));
    const Text quote = text_.substr(from, escaped_quote ? 2 : is_quote(peek(from)) ? 1 : 0);
    from += quote.size();
    if (quote != "'" && (peek(from) == '$' || peek(from) == '`')) return {from, from};
    if (quote.empty()) return {from, until(" \t\n;&|<>)\"'`", from)};
    size_t to = from;
    while (to < text_.size() && !text_.substr(to).starts_with(quote))
      to += quote == "\"" && text_[to] == '\\' ? 2 : 1;
    return {from, std::min(to, text_.size())};
  }

  void take_word() {
    const size_t from = at_;
    at_ = end_of_word(from);
    const Text word = text_.substr(from, at_ - from);
    if (const size_t prefix = token_prefix(word)) {
      // A JSON Web Token has three parts.
      while (word.starts_with("eyJ") && peek(at_) == '.' && is_name_character(peek(at_ + 1)))
        at_ = end_of_word(at_ + 1);
      hide({from + prefix, at_});
    } else if (word == "-----BEGIN") {
      take_private_key();
    } else if (context_.is_joined_password(word)) {
      hide(value_at(from + 2));
    } else if (peek(at_) == '=') {
      if (peek(at_ + 1) != '=' && is_secret_name(word)) hide(value_at(at_ + 1));
    } else if (peek(at_) == ':') {
      if (is_secret_header(word)) {
        take_header_value();
      } else if (word.find_first_of("-_") != kNowhere && is_secret_name(word)) {
        hide(value_at(past(" ", at_ + 1)));  // X-Api-Key, but not a word of prose
      }
    } else if (peek(at_) == ' ') {
      take_following(word);
    } else if (const size_t colon = past("\\\"'", at_); colon > at_ && peek(colon) == ':') {
      // A member of a JSON object.
      const size_t value = past(" ", colon + 1);
      if ((is_secret_name(word) || is_secret_header(word)) && (is_quote(peek(value)) || peek(value) == '\\'))
        hide(value_at(value));
    }
  }

  void take_following(Text word) {
    const size_t next = past(" ", at_);
    const Context::Value kind = word == "Bearer" ? Context::Value::kSecret : context_.note(word);
    if (kind == Context::Value::kPlain || text_.substr(next).starts_with("--")) return;
    Span value = value_at(next);
    if (kind == Context::Value::kUserAndPassword) {
      const size_t colon = text_.substr(0, value.to).find(':', value.from);
      value.from = colon == kNowhere ? value.to : colon + 1;
    }
    hide(value);
  }

  void take_header_value() {
    size_t from = past(" ", at_ + 1);
    const size_t scheme_end = end_of_word(from);
    if (peek(scheme_end) == ' ' &&
        is_one_of(folded(text_.substr(from, scheme_end - from)), {"bearer", "basic", "token"}))
      from = scheme_end + 1;
    if (peek(from) == '$') return;
    size_t to = until("\n\"'`", from);
    if (to > from && text_[to - 1] == '\\') --to;
    hide({from, to});
  }

  void take_private_key() {
    constexpr Text kLabel = "PRIVATE KEY-----";
    constexpr size_t kLongestLine = 40;
    const size_t label = text_.substr(at_, kLongestLine).find(kLabel);
    if (label == kNowhere) return;
    const size_t from = at_ + label + kLabel.size();
    hide({from, std::min(text_.find("-----END", from), text_.size())});
  }

  // user:password@host, or a token in the place of the user.
  void take_authority() {
    constexpr size_t kLongestUser = 24;
    at_ += 3;
    const Text authority = text_.substr(at_, until("/ \t\n\"'", at_) - at_);
    const size_t end = authority.rfind('@');
    if (end == kNowhere) return;
    const size_t colon = authority.substr(0, end).find(':');
    const size_t from = std::min(colon, end) > kLongestUser ? 0 : colon == kNowhere ? end : colon + 1;
    if (peek(at_ + from) != '$') hide({at_ + from, at_ + end});
  }

  Text text_;
  size_t at_ = 0;
  size_t copied_ = 0;
  std::string result_;
  Context context_;
};

// Where the value starts in an argument like --password=VALUE, which runs to the argument's end.
std::optional<size_t> assigned_secret(Text argument) {
  const size_t equals = argument.find('=');
  const Text name = argument.substr(0, equals);
  if (equals == kNowhere || equals + 1 == argument.size()) return std::nullopt;
  if (!std::all_of(name.begin(), name.end(), is_name_character) || !is_secret_name(name)) return std::nullopt;
  return equals + 1;
}

}  // namespace

std::string mask_text(std::string_view text) { return Masker(text).run(); }

std::vector<std::string> mask_secrets(std::vector<std::string> argv) {
  Context context;
  Context::Value expected = Context::Value::kPlain;
  bool script = false;
  for (std::string& argument : argv) {
    std::optional<size_t> secret;
    if (expected == Context::Value::kSecret && !argument.starts_with("--")) {
      secret = 0;
    } else if (expected == Context::Value::kUserAndPassword && argument.find(':') != kNowhere) {
      secret = argument.find(':') + 1;
    } else if (context.is_joined_password(argument)) {
      secret = 2;
    } else if (!script) {
      secret = assigned_secret(argument);
    }
    expected = secret ? Context::Value::kPlain : context.note(argument);
    script = argument.starts_with('-') && argument.ends_with('c') && !argument.starts_with("--");
    argument = secret ? argument.substr(0, *secret).append(kMask) : mask_text(argument);
  }
  return argv;
}

}  // namespace berm
