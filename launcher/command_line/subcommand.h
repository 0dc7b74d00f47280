#pragma once

// How a file in launcher/cli declares a subcommand. CLI11 stays behind this header, because it is slow to
// compile, and only the subcommand that was named is ever set up.

#include <memory>
#include <string>
#include <vector>

namespace berm {

inline constexpr int kExitTimeout = 124;
inline constexpr int kExitFailure = 125;
inline constexpr int kExitCannotExecute = 126;
inline constexpr int kExitNotFound = 127;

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
};

class Subcommand {
 public:
  virtual ~Subcommand() = default;
  virtual void declare(Arguments& arguments) = 0;
  // Returns the exit code. An Error that it throws is printed, with exit 125.
  virtual int run() = 0;
};

// Declare one at namespace scope.
struct SubcommandRegistration {
  using Make = std::unique_ptr<Subcommand> (*)();
  // `name` is one word, or two like "policy check". `examples` has one command on each line.
  SubcommandRegistration(const char* name, const char* summary, const char* examples, Make make) noexcept;

  const char* name;
  const char* summary;
  const char* examples;
  Make make;
  const SubcommandRegistration* next;
};

template <typename T>
std::unique_ptr<Subcommand> make_subcommand() {
  return std::make_unique<T>();
}

// Sorted by name.
std::vector<const SubcommandRegistration*> all_subcommands();

// Parses the words after the program's name, runs the subcommand and returns the exit code.
int run_command_line(const std::vector<std::string>& words, const char* version);

}  // namespace berm
