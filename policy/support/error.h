#pragma once

#include <stdexcept>
#include <string>

namespace berm {

// A failure of berm itself, worded for the user. The command prints it and exits 125. The outcome of a
// wrapped program's call is never an Error: it is an errno value.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// "No such file or directory" for ENOENT.
std::string error_text(int error);

// Throws "`what`: text of errno".
[[noreturn]] void throw_errno(const std::string& what);

}  // namespace berm
