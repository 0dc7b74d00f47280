#pragma once

// One exec can be more than one command: `node /usr/bin/npm publish` is node's and npm's.

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berm {

// A program's variables, each as NAME=VALUE. Few rules look at them, so they can be left to be fetched.
class Variables {
 public:
  using Entries = std::vector<std::string>;

  Variables() = default;
  explicit Variables(Entries entries) : entries_(std::move(entries)) {}
  explicit Variables(std::function<Entries()> fetch) : fetch_(std::move(fetch)) {}

  const Entries& entries() const {
    if (fetch_) entries_ = std::exchange(fetch_, nullptr)();
    return entries_;
  }

 private:
  mutable Entries entries_;
  mutable std::function<Entries()> fetch_;
};

// A program about to start.
struct Invocation {
  std::string_view path;       // as the caller named it; a bare name will do if there is no such file
  std::string_view real_path;  // with symlinks resolved; empty if it is the same
  std::span<const std::string> argv;
  const Variables* environment = nullptr;  // if they are known
  bool complete = true;                    // false if `argv` or `environment` was cut short
  bool may_be_script = true;
};

struct Reading {
  std::string_view path;
  std::string_view real_path;
  std::span<const std::string> argv;
  bool carrier = false;  // it is there to run the reading that follows it
  bool certain = true;   // false if an option before it may have been misread
};

// Whether a program of this name may run another without an exec: an interpreter, the loader, busybox.
bool is_carrier(std::string_view name);
bool is_shell(std::string_view name);

// The invocation itself, then what it carries.
std::vector<Reading> readings_of(const Invocation& invocation);

// Whether `next` is the command `first` on its way through an interpreter or a wrapper: it ends in the same
// name and arguments, as `node /usr/bin/npm publish` does for `npm publish`.
bool continues_command(std::span<const std::string> next, std::span<const std::string> first);

// The words after "#!" at the start of a regular file, as the kernel splits them; or none.
std::vector<std::string> interpreter_of(const std::string& real_path);

// The names that a file goes by besides its own: "npm" for npm-cli.js, "python" for python3.11.
std::string_view plain_name(std::string_view name);

}  // namespace berm
