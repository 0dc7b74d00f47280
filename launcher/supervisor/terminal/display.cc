#include "launcher/supervisor/terminal/display.h"

#include <algorithm>

namespace berm::terminal {
namespace {

constexpr size_t kLongestString = 1 << 20;

// CAN breaks off any sequence, but tmux ends a DCS only at ST.
constexpr const char* kBreakOff = "\x18\x1b\\";

}  // namespace

std::string Display::pass(std::string_view output) {
  std::string bytes = std::move(kept_back_.append(output));
  size_t done = 0;
  for (size_t size = 1; size > 0 && done < bytes.size(); done += size)
    size = follow(std::string_view(bytes).substr(done));
  kept_back_ = bytes.substr(done);
  bytes.resize(done);
  return bytes;
}

// Returns how many bytes it has dealt with, which is 0 if it needs more.
size_t Display::follow(std::string_view bytes) {
  if (!string_.empty()) return follow_string(bytes);
  const Piece piece = first_piece(bytes);
  bytes = bytes.substr(0, piece.size);
  switch (piece.kind) {
    case Piece::Kind::kText:
      screen_.text(bytes);
      break;
    case Piece::Kind::kControl:
      if (bytes[0] == '\x05') ++answerback_queries_;
      screen_.control(bytes[0]);
      break;
    case Piece::Kind::kEscape:
      screen_.escape(bytes.substr(1));
      modes_.escape(bytes.substr(1));
      break;
    case Piece::Kind::kCsi:
      command(Csi(bytes));
      break;
    case Piece::Kind::kStringStart:
      string_ = bytes;
      break;
    case Piece::Kind::kUnfinished:
    case Piece::Kind::kMalformed:
      break;
  }
  return piece.size;
}

size_t Display::follow_string(std::string_view bytes) {
  if (const size_t size = string_content(bytes); size > 0) {
    string_.append(bytes.substr(0, std::min(size, kLongestString - string_.size())));
    return size;
  }
  // The string is open for as long as what ends it is kept back.
  if (first_piece(bytes).kind == Piece::Kind::kUnfinished) return 0;
  const bool is_cancelled = bytes[0] != '\a' && bytes[0] != kEsc;
  if (!is_cancelled && string_.starts_with("\x1b]8;")) screen_.set_link(std::string_view(string_).substr(2));
  string_.clear();
  return follow(bytes);
}

void Display::command(const Csi& sequence) {
  if (sequence.name == "?h" || sequence.name == "?l") {
    for (size_t index = 0; index < sequence.parameters.size(); ++index) {
      screen_.set_mode(sequence.number(index), sequence.name == "?h");
      modes_.set(sequence.number(index), sequence.name == "?h");
    }
    return;
  }
  if (sequence.name == "n" && sequence.number(0) == 5) ++status_queries_;
  screen_.command(sequence);
  modes_.command(sequence, screen_.is_alternate());
}

bool Display::is_at_rest() const {
  return string_.empty() && !modes_.is_on(Modes::kSynchronised) && !screen_.awaits_restore();
}

// A string that was broken off is sent again. For one too long to keep, an APC swallows the rest.
std::string Display::reopen_string() const { return string_.size() < kLongestString ? string_ : "\x1b_"; }

std::string Display::cover() const {
  // A terminal that is printing, or acting as a VT52, would show nothing of the panel.
  return kBreakOff + csi("4i") + "\x1b<" + csi("?2026l") + screen_.cover() + csi("?25l") + csi("?2004h");
}

std::string Display::uncover() const {
  return screen_.uncover() + modes_.restore(Modes::kCursorShown) + modes_.restore(Modes::kBracketedPaste) +
         modes_.restore(Modes::kSynchronised) + reopen_string();
}

std::string Display::drop_cover() const {
  return (screen_.is_alternate() ? "" : csi("?1049l")) + csi("?7h") + csi("?25h") + csi("?2004l");
}

std::string Display::undo() const {
  return (string_.empty() ? "" : kBreakOff) + (screen_.is_alternate() ? modes_.undo_flags(true) : "") +
         screen_.undo() + modes_.undo_flags(false) + modes_.undo();
}

std::string Display::redo() const {
  return modes_.redo_flags(false) + screen_.redo() + (screen_.is_alternate() ? modes_.redo_flags(true) : "") +
         modes_.redo() + reopen_string();
}

}  // namespace berm::terminal
