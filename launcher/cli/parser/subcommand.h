#pragma once

// How a file in launcher/cli/subcommands declares a subcommand. CLI11 stays behind this header, because it is
// slow to compile, and only the subcommand that was named is ever set up.

#include <memory>
#include <string>
#include <vector>

#include "launcher/base/processes/exit_codes.h"

namespace berm {

// `names` is like "-p,--policy"; `label` is the value's name in the help, like "FILE".
class Arguments {
 public:
  virtual ~Arguments() = default;
  virtual void flag(const char* names, bool& value, const char* help) = 0;
  virtual void option(const char* names, const char* label, std::string& value, const char* help) = 0;
  virtual void option(const char* names, const char* label, std::vector<std::string>& values,
                      const char* help) = 0;
  // An option whose value may be left out, and is then `fallback`.
  virtual void option_with_default(const char* names, const char* label, std::string& value,
                                   const char* fallback, const char* help) = 0;
  virtual void positional(const char* label, std::string& value, const char* help) = 0;
  // Everything after "--". Without a "--", everything from the first word that no positional takes.
  virtual void rest(const char* label, std::vector<std::string>& values, const char* help) = 0;
  // Every word as it is, "--help" and "--" too. Nothing else may be declared.
  virtual void verbatim(const char* label, std::vector<std::string>& values, const char* help) = 0;
};

class Subcommand {
 public:
  virtual ~Subcommand() = default;
  virtual void declare(Arguments& arguments) = 0;
  // Returns the exit code. An Error that it throws is printed, with exit 125.
  virtual int run() = 0;
};

// A row of all_subcommands().
struct SubcommandEntry {
  const char* name;  // one word, or two like "policy check"
  const char* summary;
  const char* examples;  // one command on each line
  std::unique_ptr<Subcommand> (*make)();
};

template <typename T>
std::unique_ptr<Subcommand> make_subcommand() {
  return std::make_unique<T>();
}

}  // namespace berm
