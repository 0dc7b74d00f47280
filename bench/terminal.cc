// berm-terminal COMMAND...: plays a terminal to COMMAND, which ends in `berm-terminal --program`, and prints
// in nanoseconds how long a key takes to come back, and a megabyte to arrive.

#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/files.h"

namespace berm {
namespace {

constexpr size_t kMegabyte = 1'000'000;
constexpr int kMegabytes = 10;
constexpr char kText = 't', kDrawing = 'd', kQuit = 'q';
constexpr char kDone = '~';  // ends each answer of the program

// A build's log, or the frames of a full-screen program.
std::string megabyte_of(char kind) {
  std::string bytes = kind == kDrawing ? "\x1b[?1049h" : "";
  for (int line = 0; bytes.size() < kMegabyte; ++line) {
    if (kind == kDrawing)
      bytes += "\x1b[" + std::to_string(line % 24 + 1) + "H\x1b[K\x1b[38;2;200;120;80m│\x1b[m ";
    bytes += "compiling src/parser/expression.cc, the file of number " + std::to_string(line);
    if (kind == kText) bytes += "\r\n";
  }
  return bytes;
}

void be_program() {
  termios raw{};
  tcgetattr(STDIN_FILENO, &raw);
  cfmakeraw(&raw);
  tcsetattr(STDIN_FILENO, TCSANOW, &raw);
  const std::string text = megabyte_of(kText), drawing = megabyte_of(kDrawing);
  for (char key = 0; key != kQuit;) {
    for (int left = key == kText || key == kDrawing ? kMegabytes : 0; left > 0; --left)
      write_all(STDOUT_FILENO, key == kText ? text : drawing);
    if (!write_all(STDOUT_FILENO, {&kDone, 1}) || read(STDIN_FILENO, &key, 1) != 1) return;
  }
}

void await_answer(int master) {
  for (char bytes[1 << 16];;) {
    const ssize_t count = read(master, bytes, sizeof bytes);
    if (count <= 0) throw Error("the program ended early");
    if (bytes[count - 1] == kDone) return;
  }
}

uint64_t time_of(char key, int master) {
  const uint64_t start = monotonic_ns();
  write_all(master, {&key, 1});
  await_answer(master);
  return monotonic_ns() - start;
}

bool be_terminal(char** command) {
  const winsize size{.ws_row = 24, .ws_col = 80};
  int master = -1;
  const pid_t child = forkpty(&master, nullptr, nullptr, &size);
  if (child < 0) throw_errno("cannot make a terminal");
  if (child == 0) {
    execvp(command[0], command);
    _exit(127);
  }
  await_answer(master);
  std::vector<uint64_t> echoes(500);
  for (uint64_t& echo : echoes) {
    usleep(1000);  // a person's key finds every thread asleep
    echo = time_of('x', master);
  }
  std::ranges::sort(echoes);
  printf("echo %lu\necho.slow %lu\n", echoes[echoes.size() / 2], echoes[echoes.size() * 99 / 100]);
  printf("text %lu\n", time_of(kText, master) / kMegabytes);
  printf("drawing %lu\n", time_of(kDrawing, master) / kMegabytes);
  int status = 0;
  return write_all(master, {&kQuit, 1}) && waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace
}  // namespace berm

int main(int argc, char** argv) {
  try {
    if (argc < 2) throw berm::Error("usage: berm-terminal COMMAND...");
    if (std::string_view(argv[1]) != "--program") return berm::be_terminal(argv + 1) ? 0 : 1;
    berm::be_program();
    return 0;
  } catch (const std::exception& failure) {
    fprintf(stderr, "berm-terminal: %s\n", failure.what());
    return 1;
  }
}
