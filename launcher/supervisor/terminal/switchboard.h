#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "launcher/supervisor/terminal/display.h"
#include "launcher/supervisor/terminal/keyboard.h"
#include "launcher/supervisor/terminal/menu.h"
#include "launcher/supervisor/terminal/question.h"

namespace berm::terminal {

// Decides where each byte goes between the terminal, the program and the panel, with no input or output of
// its own. While the panel is open the program's output waits, and no key reaches the program.
class Switchboard {
 public:
  struct Options {
    std::optional<Key> key;  // that opens the panel
    bool colour = true;
    // A person has pressed Enter for the program, which has not yet been sent it.
    std::function<void()> on_enter = [] {};
  };

  Switchboard(Controls& controls, Options options, Size size);

  void from_program(std::string_view bytes);
  // `bytes` is what one read gave.
  void from_terminal(std::string_view bytes, uint64_t now);
  void resize(Size size);

  // Opens, draws and closes the panel. Call it when a request is held, and often while needs_updates().
  void update(uint64_t now);
  bool needs_updates() const { return covering_ || wanted_since_ != 0; }

  // Leaves the terminal as a shell expects it, and takes it up again. In between, output passes and questions
  // only ring the bell.
  void step_back();
  void step_in();
  // At the end, after step_back().
  void flush();

  bool shows_panel() const { return covering_; }
  bool has_room_for_output() const;
  // Whether the terminal has yet to answer a query of berm's own.
  bool awaits_reply() const { return replies_owed_ > 0; }
  // What would leave the terminal as a shell expects it.
  std::string farewell() const;

  // The caller takes from the front of these.
  std::string to_terminal;
  std::string to_program;

 private:
  void cover(uint64_t now);
  void uncover();
  void wait_for_terminal(uint64_t now);
  bool is_own_reply(const Input& input);
  void for_program(const Input& input, uint64_t now);
  void for_panel(const Input& input, bool alone, uint64_t now);
  void notice_enter(const std::vector<Input>& keys, uint64_t now);
  Chooser* chooser();

  const Options options_;
  Size size_;
  Display display_;
  Keyboard keyboard_;
  QuestionPage question_;
  Menu menu_;

  bool in_front_ = true;
  bool covering_ = false;
  uint64_t wanted_since_ = 0;  // the panel waits for a good moment to open
  std::string drawn_;
  std::string waiting_output_;

  bool began_in_panel_ = false;  // the input that is being read
  std::string unfinished_;       // its bytes so far

  uint64_t own_queries_ = 0;
  uint64_t replies_ = 0;  // to those and to the program's
  uint64_t replies_owed_ = 0;
  uint64_t reply_due_ = 0;
  bool terminal_replies_ = false;
  uint64_t answerbacks_seen_ = 0;
  uint64_t answerback_due_ = 0;
};

}  // namespace berm::terminal
