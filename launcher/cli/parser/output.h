#pragma once

#include <string_view>

#include "launcher/cli/parser/subcommand.h"

namespace berm {

// The choice between text and JSON, for a subcommand that prints.
class Output {
 public:
  // Adds --json and --text.
  void declare(Arguments& arguments);

  // The flag, if one was given. Otherwise JSON inside a run, and for an agent whose output is not a terminal.
  bool json() const;
  // For text on a terminal, unless NO_COLOR is set.
  bool colour() const;

 private:
  bool json_ = false;
  bool text_ = false;
};

// Writes a line to stdout.
void print_line(std::string_view line);

}  // namespace berm
