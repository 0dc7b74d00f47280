#include "launcher/supervisor/terminal/switchboard.h"

#include <algorithm>
#include <utility>

#include "policy/support/clock.h"

namespace berm::terminal {
namespace {

using Kind = Input::Kind;

constexpr std::string_view kStatusQuery = "\x1b[5n";
constexpr std::string_view kStatusReply = "\x1b[0n";

std::string name_of_key(std::optional<Key> key) { return "Ctrl-" + utf8_of(key.value_or(0) + '@'); }

}  // namespace

Switchboard::Switchboard(Controls& controls, Options options, Size size)
    : options_(std::move(options)),
      size_(size),
      display_(size),
      question_(controls),
      menu_(controls, name_of_key(options_.key)) {}

// Behind the panel a program may go on for a while, and is then made to wait as by a slow terminal.
bool Switchboard::has_room_for_output() const {
  constexpr size_t kMostWaiting = 1 << 20;
  return covering_ ? waiting_output_.size() < kMostWaiting : to_terminal.empty();
}

void Switchboard::from_program(std::string_view bytes) {
  if (covering_) {
    waiting_output_ += bytes;
  } else {
    to_terminal += display_.pass(bytes);
  }
}

void Switchboard::resize(Size size) {
  size_ = size;
  drawn_.clear();
  if (!covering_) display_.resize(size);
}

void Switchboard::cover(uint64_t now) {
  covering_ = true;
  drawn_.clear();
  to_terminal += display_.cover().append(kStatusQuery);
  ++own_queries_;
  ++replies_owed_;
  reply_due_ = now + (terminal_replies_ ? 10 * kSecond : 700 * kMillisecond);
}

void Switchboard::uncover() {
  covering_ = false;
  display_.resize(size_);
  to_terminal += display_.uncover();
  from_program(std::exchange(waiting_output_, {}));
}

// A terminal answers in order. Until it has answered the query that came with the panel, the panel may not be
// on the screen, and what comes in may have been provoked by the program.
void Switchboard::wait_for_terminal(uint64_t now) {
  const uint64_t queries = own_queries_ + display_.status_queries();
  if (replies_ >= queries) return;
  if (!to_terminal.empty()) reply_due_ = std::max(reply_due_, now + 500 * kMillisecond);
  if (now >= reply_due_) replies_ = queries;
  if (question_.is_open()) question_.chooser().wait_for_reader(now);
}

void Switchboard::update(uint64_t now) {
  constexpr uint64_t kLongestWait = 150 * kMillisecond;
  if (covering_) {
    for (const Input& input : keyboard_.read("", now)) {
      if (began_in_panel_) for_panel(input, true, now);
    }
    wait_for_terminal(now);
  }
  const bool is_new = question_.update(now);
  menu_.update();
  if (!in_front_) {
    if (is_new) to_terminal += '\a';
    return;
  }
  const bool wanted = question_.is_open() || menu_.is_open();
  if (covering_ && !wanted) uncover();
  if (!covering_ && wanted && wanted_since_ == 0) wanted_since_ = now;
  const bool opens = !covering_ && wanted && (display_.is_at_rest() || now - wanted_since_ >= kLongestWait);
  if (opens) cover(now);
  if (covering_ || !wanted) wanted_since_ = 0;
  if (!covering_) return;
  if (question_.is_open() && (is_new || opens)) {
    question_.chooser().wait_for_reader(now);
    to_terminal += '\a';
  }
  std::string frame =
      frame_of(question_.is_open() ? question_.lines(size_, now) : menu_.lines(size_, now), options_.colour);
  if (frame != drawn_) to_terminal += frame;
  drawn_ = std::move(frame);
}

Chooser* Switchboard::chooser() { return question_.is_open() ? &question_.chooser() : menu_.chooser(); }

bool Switchboard::is_own_reply(const Input& input) {
  terminal_replies_ = true;
  if (unfinished_ + input.bytes != kStatusReply) return false;
  replies_ = std::min(replies_ + 1, own_queries_ + display_.status_queries());
  if (replies_owed_ == 0) return false;
  --replies_owed_;
  // Part of it may have gone to the program, which then needs the rest.
  return began_in_panel_ || unfinished_.empty();
}

void Switchboard::for_program(const Input& input, uint64_t now) {
  const bool opens_menu = input.kind == Kind::kKey && input.key == options_.key && !covering_;
  if (opens_menu) menu_.open();
  if (!opens_menu || input.continues) to_program += input.bytes;
  if (input.kind == Kind::kPaste && chooser() != nullptr) chooser()->distrust(now);
}

void Switchboard::for_panel(const Input& input, bool alone, uint64_t now) {
  if (input.kind == Kind::kReply) to_program += unfinished_ + input.bytes;
  if (input.kind != Kind::kKey && input.kind != Kind::kPaste) return;
  if (input.kind == Kind::kPaste || (!alone && chooser() != nullptr)) {
    if (chooser() != nullptr) chooser()->distrust(now);
  } else if (question_.is_open()) {
    if (covering_) question_.press(input.key, now);
  } else if (input.key == options_.key && menu_.is_open()) {
    if (menu_.is_at_home()) to_program += unfinished_ + input.bytes;
    menu_.close();
  } else {
    menu_.press(input.key, now);
  }
}

// Where the program has not asked for pastes to be bracketed, one shows by text that follows a newline, or by
// several newlines at once. An answerback is plain text too, which the person may have ended with one.
void Switchboard::notice_enter(const std::vector<Input>& keys, uint64_t now) {
  if (answerbacks_seen_ != display_.answerback_queries()) answerback_due_ = now + 10 * kSecond;
  answerbacks_seen_ = display_.answerback_queries();
  if (keys.empty() || keys.back().key != kKeyEnter) return;
  if (keys.size() > 1 && (now < answerback_due_ || std::ranges::count(keys, kKeyEnter, &Input::key) > 1))
    return;
  options_.on_enter();
}

void Switchboard::from_terminal(std::string_view bytes, uint64_t now) {
  if (covering_) wait_for_terminal(now);
  const std::vector<Input> inputs = keyboard_.read(bytes, now);
  // Several keys in one read are a paste, or were typed ahead, unless they are an arrow that is held down.
  const auto repeats_first = [&](const Input& input) {
    return input.key == inputs[0].key && input.key > kKeyOther;
  };
  const bool alone =
      std::ranges::count(inputs, Kind::kKey, &Input::kind) <= 1 || std::ranges::all_of(inputs, repeats_first);
  const bool was_for_panel = needs_updates();
  std::vector<Input> keys;
  for (const Input& input : inputs) {
    if (!input.continues) {
      began_in_panel_ = was_for_panel || menu_.is_open();
      unfinished_.clear();
    }
    const bool is_berms = input.kind == Kind::kReply && is_own_reply(input);
    if (!is_berms && began_in_panel_) for_panel(input, alone, now);
    if (!is_berms && !began_in_panel_) for_program(input, now);
    if (!began_in_panel_ && !was_for_panel && input.kind == Kind::kKey) keys.push_back(input);
    unfinished_ = input.kind == Kind::kUnfinished ? unfinished_ + input.bytes : "";
  }
  notice_enter(keys, now);
  if (was_for_panel || menu_.is_open()) update(now);
}

void Switchboard::step_back() {
  if (!std::exchange(in_front_, false)) return;
  menu_.close();
  if (covering_) uncover();
  wanted_since_ = 0;
  to_terminal += display_.undo();
}

void Switchboard::step_in() {
  if (std::exchange(in_front_, true)) return;
  to_terminal += display_.redo();
  // Replies that came meanwhile went to the shell.
  replies_ = own_queries_ + display_.status_queries();
  replies_owed_ = 0;
}

void Switchboard::flush() {
  menu_.await_work();
  // Half a sequence would swallow the start of the shell's prompt.
  if (!display_.kept_back().starts_with(kEsc)) to_terminal += display_.kept_back();
}

std::string Switchboard::farewell() const {
  return (covering_ ? display_.drop_cover() : "") + display_.undo();
}

}  // namespace berm::terminal
