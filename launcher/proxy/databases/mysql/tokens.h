#pragma once

// MySQL's SQL as tokens. What a comment such as /*!40101 … */ holds is code, as it is for the server.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace berm::mysql {

struct Token {
  enum class Kind : uint8_t { kEnd, kWord, kQuoted, kString, kParameter, kSymbol };

  Kind kind = Kind::kEnd;
  std::string_view text;  // as written
  int depth = 0;          // of parentheses around it
  bool follows_space = false;

  // `word` is a keyword in capitals, or a symbol.
  bool is(std::string_view word) const;
  bool is_name() const { return kind == Kind::kWord || kind == Kind::kQuoted || text.starts_with('"'); }
  // Without its quotes.
  std::string value() const;
};

class Lexer {
 public:
  Lexer(std::string_view sql, bool backslash_escapes) : rest_(sql), backslash_escapes_(backslash_escapes) {}

  Token next();

 private:
  bool skip_space();
  size_t quoted_length() const;

  std::string_view rest_;
  const bool backslash_escapes_;
  bool in_code_comment_ = false;
  int depth_ = 0;
};

// A name in backticks.
std::string backticked(std::string_view name);
// A string that reads the same in every mode of the server.
std::string string_literal(std::string_view text);

}  // namespace berm::mysql
