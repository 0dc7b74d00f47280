#include "tests/e2e/terminal/tmux.h"

#include <gtest/gtest.h>

namespace berm::test {

Tmux::Tmux(const Sandbox& sandbox, const Words& command)
    : sandbox_(sandbox),
      client_{"tmux", "-u", "-f", "/dev/null", "-S", sandbox.root() + "/tmux"},
      server_(sandbox.start(client_ + Words{"-D"})) {
  wait_until([&] {
    return sandbox.plain(client_ + Words{"-N", "set", "-g", "remain-on-exit"}).exit_code == 0;
  });
  tell(Words{"new-session", "-d", "-x", "80", "-y", "24", "-c", sandbox.workspace(), "--"} + command);
}

Tmux::~Tmux() {
  tell({"kill-server"});
  server_.finish();
}

std::string Tmux::tell(const Words& command) const {
  const Result result = sandbox_.plain(client_ + command);
  EXPECT_EQ(result.exit_code, 0) << result;
  return result.out;
}

std::string Tmux::state() const {
  return tell({"capture-pane", "-p", "-e", "-S", "-"}) +
         tell({"display", "-p",
               "#{alternate_on} #{cursor_x},#{cursor_y} #{cursor_flag} #{scroll_region_upper}-"
               "#{scroll_region_lower} #{mouse_any_flag} #{keypad_cursor_flag} #{wrap_flag} #{origin_flag}"});
}

bool Tmux::shows(const std::string& text) const {
  if (wait_until([&] { return screen().find(text) != std::string::npos; })) return true;
  ADD_FAILURE() << "\"" << text << "\" is not on the screen:\n" << screen();
  return false;
}

void Tmux::enter(const std::string& line) const {
  tell({"send-keys", "-l", line});
  press("Enter");
}

void Tmux::paste(const std::string& text) const {
  tell({"set-buffer", text});
  tell({"paste-buffer", "-p"});
}

}  // namespace berm::test
