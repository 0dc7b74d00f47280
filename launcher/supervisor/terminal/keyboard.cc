#include "launcher/supervisor/terminal/keyboard.h"

#include <algorithm>

#include "launcher/supervisor/terminal/sequence.h"
#include "policy/support/clock.h"
#include "policy/support/columns.h"

namespace berm::terminal {
namespace {

using Kind = Input::Kind;

constexpr std::string_view kPasteStart = "\x1b[200~";
constexpr std::string_view kPasteEnd = "\x1b[201~";

Key plain_key(char32_t character) {
  if (character == '\n') return kKeyEnter;
  return character == '\b' ? kKeyBackspace : character;
}

// A key that is given as a number, with modifiers as kitty and xterm both count them.
Key numbered_key(int code, int modifiers) {
  constexpr int kShift = 1, kCtrl = 4, kLocks = 64 | 128;
  constexpr int kKeypadEnter = 57414, kFirstFunctional = 57344, kLastFunctional = 63743;
  const int held = (std::max(modifiers, 1) - 1) & ~(kLocks | kShift);
  if (code == '\r' || code == kKeypadEnter) return kKeyEnter;
  if (held == kCtrl && code > '@' && code <= 'z') return plain_key(code & 0x1f);
  return held != 0 || (code >= kFirstFunctional && code <= kLastFunctional) ? kKeyOther
                                                                            : static_cast<Key>(code);
}

Key lettered_key(char final) {
  if (final == 'A') return kKeyUp;
  return final == 'B' ? kKeyDown : kKeyOther;
}

// Nothing for what no key sends. F3 with a modifier looks like a cursor report, and is taken for one.
std::optional<Key> key_of(const Csi& sequence) {
  const int first = sequence.number(0);
  if (sequence.name == "u") {
    // On a layout that is not Latin, the third part is what the key is on a US one.
    return numbered_key(first > 0x7f ? sequence.number(0, first, 2) : first, sequence.number(1));
  }
  if (sequence.name == "~") {
    if (first == 27) return numbered_key(sequence.number(2), sequence.number(1));
    if (first == 5) return kKeyPageUp;
    return first == 6 ? kKeyPageDown : kKeyOther;
  }
  if (sequence.name.size() == 1 &&
      std::string_view("ABCDEFHPQSZ").find(sequence.name) != std::string_view::npos)
    return lettered_key(sequence.name[0]);
  return std::nullopt;
}

bool is_gesture(const Csi& sequence) {
  constexpr int kRelease = 3, kCapsLock = 57358, kNumLock = 57360, kLeftShift = 57441, kLastModifier = 57454;
  const int code = sequence.name == "u" ? sequence.number(0) : 0;
  return sequence.name == "<M" || sequence.name == "<m" || sequence.name == "M" ||
         sequence.number(1, 0, 1) == kRelease || (code >= kCapsLock && code <= kNumLock) ||
         (code >= kLeftShift && code <= kLastModifier);
}

}  // namespace

// How long a silence ends what is unfinished. Alt with ], P or _ looks like the start of a string.
uint64_t Keyboard::patience() const {
  if (within_ == Within::kPaste) return 5 * kSecond;
  if (within_ == Within::kString) return 2 * kSecond;
  return unfinished_.size() == 1 && unfinished_[0] == kEsc ? 100 * kMillisecond : 500 * kMillisecond;
}

std::vector<Input> Keyboard::read(std::string_view bytes, uint64_t now) {
  std::vector<Input> inputs;
  if (now - last_read_ >= patience()) {
    if (within_ == Within::kNothing && unfinished_ == std::string{kEsc})
      inputs.push_back({Kind::kKey, "", kKeyEscape, true});
    within_ = Within::kNothing;
    unfinished_.clear();
  }
  if (bytes.empty()) return inputs;
  last_read_ = now;

  size_t given = unfinished_.size();
  const std::string all = unfinished_.append(bytes);
  std::string_view rest = all;
  while (!rest.empty()) {
    const bool continues = given > 0 || within_ != Within::kNothing;
    const std::optional<Token> token = next(rest);
    const size_t size = token ? token->size : rest.size();
    const size_t old = std::min(given, size);
    inputs.push_back({token ? token->kind : Kind::kUnfinished, std::string(rest.substr(old, size - old)),
                      token ? token->key : 0, continues});
    if (!token) break;
    given -= old;
    rest.remove_prefix(size);
  }
  unfinished_ = rest;
  return inputs;
}

std::optional<Keyboard::Token> Keyboard::next(std::string_view bytes) {
  if (within_ == Within::kString) return next_in_string(bytes);
  if (within_ == Within::kPaste) return next_in_paste(bytes);
  if (bytes[0] == kEsc) return next_sequence(bytes);
  // In newline mode, Enter sends both.
  if (bytes.starts_with("\r\n")) return Token{Kind::kKey, 2, kKeyEnter};
  if (first_piece(bytes.substr(0, 4)).kind == Piece::Kind::kUnfinished) return std::nullopt;
  std::string_view rest = bytes;
  const Key key = plain_key(take_character(rest));
  return Token{Kind::kKey, bytes.size() - rest.size(), key};
}

std::optional<Keyboard::Token> Keyboard::next_sequence(std::string_view bytes) {
  if (bytes.size() == 1) return std::nullopt;
  if (bytes.starts_with(kPasteStart)) {
    within_ = Within::kPaste;
    return Token{Kind::kPaste, kPasteStart.size()};
  }
  // The oldest mouse reports end in three bytes of any value.
  if (bytes.starts_with("\x1b[M")) {
    constexpr size_t kSize = 6;
    return bytes.size() < kSize ? std::nullopt : std::optional(Token{Kind::kGesture, kSize});
  }
  if (bytes[1] == 'O') {
    if (bytes.size() == 2) return std::nullopt;
    if (bytes[2] == kEsc) return Token{Kind::kKey, 2, kKeyOther};
    return Token{Kind::kKey, 3, bytes[2] == 'M' ? kKeyEnter : lettered_key(bytes[2])};
  }
  const Piece piece = first_piece(bytes);
  if (piece.kind == Piece::Kind::kStringStart) {
    if (bytes.size() == piece.size) return std::nullopt;
    within_ = Within::kString;
    return Token{Kind::kReply, piece.size};
  }
  if (bytes[1] == kEsc) return Token{Kind::kKey, 1, kKeyEscape};
  if (bytes[1] != '[') return Token{Kind::kKey, 2, bytes[1] == '\r' ? kKeyEnter : kKeyOther};  // with Alt
  if (piece.kind == Piece::Kind::kUnfinished) return std::nullopt;
  if (piece.kind == Piece::Kind::kMalformed) return Token{Kind::kGesture, piece.size};
  const Csi sequence(bytes.substr(0, piece.size));
  if (is_gesture(sequence)) return Token{Kind::kGesture, piece.size};
  const std::optional<Key> key = key_of(sequence);
  return Token{key ? Kind::kKey : Kind::kReply, piece.size, key.value_or(0)};
}

// A reply may quote what the run chose, so nothing but its proper end ends it.
std::optional<Keyboard::Token> Keyboard::next_in_string(std::string_view bytes) {
  if (bytes.starts_with('\a') || bytes.starts_with("\x1b\\")) {
    within_ = Within::kNothing;
    return Token{Kind::kReply, bytes[0] == '\a' ? 1U : 2U};
  }
  if (bytes.size() == 1 && bytes[0] == kEsc) return std::nullopt;
  return Token{Kind::kReply, std::min(bytes.find_first_of("\a\x1b", 1), bytes.size())};
}

std::optional<Keyboard::Token> Keyboard::next_in_paste(std::string_view bytes) {
  if (bytes.starts_with(kPasteEnd)) {
    within_ = Within::kNothing;
    return Token{Kind::kPaste, kPasteEnd.size()};
  }
  if (kPasteEnd.starts_with(bytes)) return std::nullopt;
  return Token{Kind::kPaste, std::min(bytes.find(kEsc, 1), bytes.size())};
}

}  // namespace berm::terminal
