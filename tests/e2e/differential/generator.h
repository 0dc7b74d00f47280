#pragma once

// Random scripts of file operations for the driver, with awkward paths and flags.
//
// A script is also run without berm, perhaps as root, so it must not be able to leave its arena. It cannot:
// every symlink's text ends in a name, so a name always leads strictly beneath the arena; and ".." comes only
// straight after a name.

#include <cstdint>
#include <random>
#include <string>

#include "tests/harness/child.h"

namespace berm::test {

class Generator {
 public:
  // `arena` is an absolute path, and the directory in which a script starts. Without `inline_calls`,
  // every call goes through libc.
  Generator(uint64_t seed, std::string arena, bool inline_calls);

  Words script(size_t operations);

 private:
  bool one_in(unsigned chances) { return random_() % chances == 0; }
  std::string pick(const Words& choices) { return choices[random_() % choices.size()]; }

  std::string name();
  std::string names();
  std::string path();
  std::string followed_path();
  std::string directory();
  std::string mode();
  std::string owner();
  std::string open_flags();
  std::string route();

  Words open();
  std::string change_of_name();
  std::string change_of_metadata();
  std::string change_of_context();

  std::mt19937_64 random_;
  std::string arena_;
  bool inline_calls_;
  bool fifos_ = false;  // this script makes some, so it opens nothing without O_NONBLOCK
};

}  // namespace berm::test
