#pragma once

#include <string>

namespace berm {

// The two arguments of an *at() call.
struct NameAt {
  int directory = -1;
  std::string name;
};

// Renames a file out of scratch, where the program can change anything at any moment. It arrives whole and
// with no other name, through which it could be written unseen, or else both ends stay as they were. Returns
// 0 or a negated errno.
long adopt_file(const NameAt& from, const NameAt& to, bool replaces);

}  // namespace berm
