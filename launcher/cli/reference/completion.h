#pragma once

// The work behind bash.sh and zsh.zsh, which only pass words in and candidates out.

#include <string>
#include <vector>

namespace berm {

// How to complete the last of `words`, which follow "berm" on a command line. The first line names what the
// shell adds by itself: "nothing", "files", "directories", or "command N" if a whole command line starts at
// the Nth of `words`, from 1. Each further line is a candidate, a tab and a description. Of "--name=value"
// only the value is completed.
std::string complete(const std::vector<std::string>& words);

}  // namespace berm
