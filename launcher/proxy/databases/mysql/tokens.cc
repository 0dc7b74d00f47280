#include "launcher/proxy/databases/mysql/tokens.h"

#include <algorithm>
#include <cctype>

#include "policy/support/encodings.h"

namespace berm::mysql {
namespace {

bool is_in_word(unsigned char c) { return isalnum(c) != 0 || c == '_' || c == '$' || c >= 128; }

}  // namespace

bool Token::is(std::string_view word) const {
  return (kind == Kind::kWord || kind == Kind::kSymbol) &&
         std::ranges::equal(text, word, [](unsigned char a, unsigned char b) { return toupper(a) == b; });
}

std::string Token::value() const {
  if ((kind != Kind::kQuoted && kind != Kind::kString) || text.size() < 2) return std::string(text);
  return replaced(std::string(text.substr(1, text.size() - 2)), std::string(2, text[0]), text.substr(0, 1));
}

bool Lexer::skip_space() {
  const size_t before = rest_.size();
  const auto skip_past = [this](std::string_view end, size_t from) {
    const size_t at = rest_.find(end, from);
    rest_.remove_prefix(at == std::string_view::npos ? rest_.size() : at + end.size());
  };
  while (!rest_.empty()) {
    const bool is_dashes =
        rest_.starts_with("--") && (rest_.size() == 2 || static_cast<uint8_t>(rest_[2]) <= ' ');
    if (static_cast<uint8_t>(rest_[0]) <= ' ') {
      rest_.remove_prefix(1);
    } else if (rest_[0] == '#' || is_dashes) {
      skip_past("\n", 0);
    } else if (rest_.starts_with("/*!") || rest_.starts_with("/*M!")) {
      skip_past("!", 0);
      rest_.remove_prefix(std::min(rest_.find_first_not_of("0123456789"), rest_.size()));
      in_code_comment_ = true;
    } else if (rest_.starts_with("/*")) {
      skip_past("*/", 2);
    } else if (in_code_comment_ && rest_.starts_with("*/")) {
      rest_.remove_prefix(2);
      in_code_comment_ = false;
    } else {
      break;
    }
  }
  return rest_.size() != before;
}

size_t Lexer::quoted_length() const {
  const char quote = rest_[0];
  for (size_t at = 1; at < rest_.size(); ++at) {
    const bool is_doubled = rest_[at] == quote && at + 1 < rest_.size() && rest_[at + 1] == quote;
    if (is_doubled || (rest_[at] == '\\' && backslash_escapes_ && quote != '`')) {
      ++at;
    } else if (rest_[at] == quote) {
      return at + 1;
    }
  }
  return rest_.size();
}

Token Lexer::next() {
  Token token{.follows_space = skip_space()};
  if (rest_.empty()) return token;
  const char first = rest_[0];
  size_t length = 1;
  if (first == '\'' || first == '"' || first == '`') {
    token.kind = first == '`' ? Token::Kind::kQuoted : Token::Kind::kString;
    length = quoted_length();
  } else if (is_in_word(first)) {
    token.kind = Token::Kind::kWord;
    length = std::ranges::find_if_not(rest_, is_in_word) - rest_.begin();
  } else {
    token.kind = first == '?' ? Token::Kind::kParameter : Token::Kind::kSymbol;
  }
  if (first == ')') depth_ = std::max(depth_ - 1, 0);
  if (first == ';') depth_ = 0;
  token.depth = depth_;
  if (first == '(') ++depth_;
  token.text = rest_.substr(0, length);
  rest_.remove_prefix(length);
  return token;
}

std::string backticked(std::string_view name) { return '`' + replaced(std::string(name), "`", "``") + '`'; }

std::string string_literal(std::string_view text) {
  std::string literal = "_utf8mb4 X'";
  for (const unsigned char byte : text)
    literal += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
  return literal + "'";
}

}  // namespace berm::mysql
