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
  struct Options {
    std::string arena;  // an absolute path, and the directory in which a script starts
    bool inline_calls;  // some calls skip libc
    bool locks_out;     // some modes keep the owner from reading a file or searching a directory
  };

  Generator(uint64_t seed, Options options) : random_(seed), options_(std::move(options)) {}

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
  Options options_;
  bool fifos_ = false;  // this script makes some, so it opens nothing without O_NONBLOCK
};

}  // namespace berm::test
