#include "launcher/supervisor/terminal/modes.h"

#include <algorithm>

namespace berm::terminal {
namespace {

// Cursor keys, reverse video, the cursor, the keypad, side margins, the mouse and focus, and later additions.
constexpr int kFollowed[] = {1,    5,    9,    25,   66,   69,   1000, 1001, 1002, 1003,
                             1004, 1005, 1006, 1015, 1016, 2004, 2026, 2031, 2048, 9001};

bool by_default(int number) { return number == Modes::kCursorShown; }

std::string setting(int number, bool on) { return csi("?" + std::to_string(number) + (on ? "h" : "l")); }

}  // namespace

void Modes::set(int number, bool on) {
  if (std::ranges::count(kFollowed, number) == 0) return;
  if (on == by_default(number)) {
    changed_.erase(number);
  } else {
    changed_.insert(number);
  }
}

void Modes::escape(std::string_view sequence) {
  if (sequence == "=" || sequence == ">") keypad_ = sequence == "=";
  if (sequence == "c") *this = {};
}

void Modes::command(const Csi& sequence, bool on_alternate) {
  constexpr size_t kDeepest = 16;
  const std::string& name = sequence.name;
  std::vector<int>& flags = flags_[on_alternate ? 1 : 0];
  const int first = sequence.number(0);
  if (name == ">m" && (first == 4 || sequence.parameters.empty())) other_keys_ = sequence.number(1);
  if (name == " q") cursor_shape_ = first;
  if (name == ">u" && flags.size() < kDeepest) flags.push_back(first);
  if (name == "<u") {
    flags.resize(flags.size() - std::min<size_t>(sequence.count(), flags.size()));
    if (flags.empty()) flags = {0};
  }
  if (name == "=u") {
    constexpr int kAdd = 2, kRemove = 3;
    const int how = sequence.number(1);
    flags.back() = how == kAdd ? flags.back() | first : how == kRemove ? flags.back() & ~first : first;
  }
}

bool Modes::is_on(int number) const { return changed_.contains(number) != by_default(number); }

std::string Modes::restore(int number) const { return setting(number, is_on(number)); }

std::string Modes::undo() const {
  std::string text;
  for (const int number : changed_) text += setting(number, by_default(number));
  if (keypad_) text += "\x1b>";
  if (other_keys_ != 0) text += csi(">4m");
  return cursor_shape_ == 0 ? text : text + csi("0 q");
}

std::string Modes::redo() const {
  std::string text;
  for (const int number : changed_) text += restore(number);
  if (keypad_) text += "\x1b=";
  if (other_keys_ != 0) text += csi(">4;" + std::to_string(other_keys_) + "m");
  return cursor_shape_ == 0 ? text : text + csi(std::to_string(cursor_shape_) + " q");
}

std::string Modes::undo_flags(bool on_alternate) const {
  const std::vector<int>& flags = flags_[on_alternate ? 1 : 0];
  return (flags.size() > 1 ? csi("<" + std::to_string(flags.size() - 1) + "u") : "") +
         (flags[0] != 0 ? csi("=0u") : "");
}

std::string Modes::redo_flags(bool on_alternate) const {
  const std::vector<int>& flags = flags_[on_alternate ? 1 : 0];
  std::string text = flags[0] != 0 ? csi("=" + std::to_string(flags[0]) + "u") : "";
  for (size_t index = 1; index < flags.size(); ++index) text += csi(">" + std::to_string(flags[index]) + "u");
  return text;
}

}  // namespace berm::terminal
