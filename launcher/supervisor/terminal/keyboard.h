#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berm::terminal {

// A character, a control character for a key with Ctrl, or one of these.
using Key = char32_t;
inline constexpr Key kKeyEnter = '\r';
inline constexpr Key kKeyEscape = 0x1b;
inline constexpr Key kKeyBackspace = 0x7f;
inline constexpr Key kKeyOther = 0x200000;
inline constexpr Key kKeyUp = kKeyOther + 1;
inline constexpr Key kKeyDown = kKeyOther + 2;
inline constexpr Key kKeyPageUp = kKeyOther + 3;
inline constexpr Key kKeyPageDown = kKeyOther + 4;

struct Input {
  enum class Kind : uint8_t {
    kKey,         // pressed or repeated
    kPaste,       // with its brackets
    kReply,       // the terminal's own words, such as an answer to a query or a change of focus
    kGesture,     // the mouse, a key's release, or a modifier by itself
    kUnfinished,  // the start of something
  };
  Kind kind = Kind::kUnfinished;
  std::string bytes;  // those that no earlier Input had
  Key key = 0;
  bool continues = false;  // it began in an earlier Input
};

// Tells a person's keys from all else that a terminal sends, in the plain, kitty and modifyOtherKeys
// encodings. It keeps no byte back: together, the Inputs of a call are exactly its bytes.
class Keyboard {
 public:
  // With no bytes, it only notices that time has passed, which is what tells Esc from a sequence's start.
  std::vector<Input> read(std::string_view bytes, uint64_t now);

 private:
  enum class Within : uint8_t { kNothing, kString, kPaste };
  struct Token {
    Input::Kind kind;
    size_t size;
    Key key = 0;
  };

  uint64_t patience() const;
  std::optional<Token> next(std::string_view bytes);
  std::optional<Token> next_sequence(std::string_view bytes);
  std::optional<Token> next_in_string(std::string_view bytes);
  std::optional<Token> next_in_paste(std::string_view bytes);

  Within within_ = Within::kNothing;
  std::string unfinished_;
  uint64_t last_read_ = 0;
};

}  // namespace berm::terminal
