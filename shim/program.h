#pragma once

// What every way of starting a program shares.

#include <alloca.h>
#include <fcntl.h>

#include <cerrno>
#include <cstdlib>
#include <string_view>

#include "policy/engine/linkage.h"
#include "shim/context.h"
#include "shim/environment.h"
#include "shim/memory.h"

namespace berm::shim {

struct Program {
  int directory = AT_FDCWD;  // that `path` starts from
  const char* path = nullptr;
  char* const* arguments = nullptr;
  char* const* environment = nullptr;
  int flags = 0;                     // execveat's
  int working_directory = AT_FDCWD;  // that it will start in
  bool spawns = false;
};

// Checks that there is a program to start, and in preload mode asks the supervisor. In sealed mode the
// broker will be asked by the exec itself.
long clear_to_start(const Context& run, const Program& program, Linkage& linkage);

// While it lives, SIGXFSZ is ignored, which a new program inherits; see hooks/process.cc.
class FileSizeSignalGuard {
 public:
  explicit FileSizeSignalGuard(const Context& run);
  ~FileSizeSignalGuard();

 private:
  uint64_t saved_[4] = {};
  bool active_ = false;
};

// Calls `start` with the environment that the program must have, if the policy lets it start.
template <typename Start>
long start_program(const Program& program, Start start) {
  const Context& run = context();
  if (run.header == nullptr) return start(program.environment);
  Linkage linkage = Linkage::kNative;
  if (const long error = clear_to_start(run, program, linkage); error != 0) return error;
  const ChildEnvironment environment(run, program.environment, linkage);
  constexpr size_t kMostOnStack = 1024;
  const size_t size = environment.size();
  void* const memory = size <= kMostOnStack ? alloca(size + 1) : memory_for_exec(size);
  if (memory == nullptr) return -ENOMEM;
  const FileSizeSignalGuard guard(run);
  return start(environment.build(memory));
}

// execve or execveat.
long exec_program(const Program& program);

// Whether the kernel could start this file, as far as can be told without trying.
long check_executable(int directory, const char* path, int flags);

// Calls `start` with the first executable file of this name in PATH.
template <typename Start>
long search_path(int directory, const char* name, Start start) {
  const std::string_view file = name;
  if (file.empty()) return -ENOENT;
  if (file.find('/') != std::string_view::npos) return start(name);
  if (file.size() > NAME_MAX) return -ENAMETOOLONG;
  const char* const variable = getenv("PATH");
  const std::string_view path = variable != nullptr ? variable : "/bin:/usr/bin";
  size_t longest = 0;
  for (std::string_view rest = path; !rest.empty();) {
    const size_t size = take_until(rest, ':').size();
    if (size > longest && size < PATH_MAX) longest = size;
  }
  const size_t capacity = longest + file.size() + 2;
  char* const buffer = static_cast<char*>(alloca(capacity));
  long failure = -ENOENT;
  for (size_t at = 0; at <= path.size();) {
    std::string_view rest = tail(path, at);
    const std::string_view entry = take_until(rest, ':');
    at += entry.size() + 1;
    if ((Text(buffer, capacity) << entry << (entry.empty() ? "" : "/") << file).overflowed()) continue;
    // A refusal by the policy ends the search: another copy of the program would only be refused again.
    const long error = check_executable(directory, buffer, 0);
    if (error == 0) return start(buffer);
    if (error == -EACCES) failure = error;
  }
  return failure;
}

}  // namespace berm::shim
