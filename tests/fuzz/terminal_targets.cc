#include "launcher/supervisor/terminal/display.h"
#include "launcher/supervisor/terminal/keyboard.h"
#include "tests/fuzz/target.h"

namespace berm::fuzz {
namespace {

// The input is both what a program prints and what a terminal sends, in pieces whose size varies with its
// length. A small screen that keeps changing its size has its edges near.
bool relay_both_ways(std::string_view input) {
  terminal::Display display({5, 9});
  terminal::Keyboard keyboard;
  std::string printed, typed;
  const size_t piece = 1 + input.size() % 23;
  for (size_t at = 0; at < input.size(); at += piece) {
    printed += display.pass(input.substr(at, piece));
    for (const terminal::Input& each : keyboard.read(input.substr(at, piece), at)) typed += each.bytes;
    if (at % 5 == 4) display.resize({1 + at % 7, 1 + at % 12});
  }
  require(printed + display.kept_back() == input, "output passes unchanged");
  require(typed == input, "input passes unchanged");

  terminal::Display after({5, 9});
  after.pass(printed + display.cover() + display.uncover() + display.undo());
  require(after.undo().empty(), "nothing is left set for the shell");
  return true;
}

}  // namespace

Target terminal_target() {
  return {"terminal",
          relay_both_ways,
          {"\x1b[?1049h\x1b[2;4r\x1b[?6h\x1b[38;2;1;2;3;4:3m\xe6\xbc\xa2"
           "e\xcc\x81\x1b[9b\x1b[2@\x1b[3P\x1b[2L\x1bM\x1b[99;99H\x1b[4h\t\r\n\x1b[1J\x1b(0q\x1b[2S",
           "\x1b]8;;link\x1b\\text\x1b[>1u\x1b[?1003;2004h\x1b[?25l\x1b[3 q\x1b=\x1bPopen",
           "\x1b[200~a\r\x1b[201~\x1b[93;5u\x1b[27;5;93~\x1b[<0;1;1M\x1b[M !!\x1bOA\x1b]ltitle\a\x1b[0n\r"}};
}

}  // namespace berm::fuzz
