#include <unistd.h>

#include <cstdarg>

#include "shim/hook.h"
#include "shim/program.h"

namespace berm::shim {
namespace {

long exec_file(const char* path, char* const* arguments, char* const* environment) {
  return exec_program({.path = path, .arguments = arguments, .environment = environment});
}

// A file that the kernel does not know how to start is taken for a shell script.
long exec_script(const char* path, char* const* arguments, char* const* environment) {
  size_t count = 0;
  while (arguments != nullptr && arguments[count] != nullptr) ++count;
  auto** const words = static_cast<const char**>(alloca((count + 3) * sizeof(char*)));
  const char** next = words;
  *next++ = "/bin/sh";
  *next++ = path;
  for (size_t i = 1; i < count; ++i) *next++ = arguments[i];
  *next = nullptr;
  return exec_file(words[0], const_cast<char* const*>(words), environment);
}

long exec_searching(const char* name, char* const* arguments, char* const* environment) {
  return search_path(AT_FDCWD, name, [&](const char* path) {
    const long error = exec_file(path, arguments, environment);
    return error == -ENOEXEC ? exec_script(path, arguments, environment) : error;
  });
}

enum class Form : uint8_t { kPlain, kSearching, kWithEnvironment };

long exec_listed(Form form, const char* path, const char* first, va_list more) {
  size_t count = 1;
  va_list counting;
  va_copy(counting, more);
  for (const char* word = first; word != nullptr; word = va_arg(counting, const char*)) ++count;
  va_end(counting);
  auto** const words = static_cast<const char**>(alloca(count * sizeof(char*)));
  words[0] = first;
  for (size_t i = 1; i < count; ++i) words[i] = va_arg(more, const char*);
  char* const* const environment = form == Form::kWithEnvironment ? va_arg(more, char* const*) : environ;
  return (form == Form::kSearching ? exec_searching : exec_file)(path, const_cast<char* const*>(words),
                                                                 environment);
}

}  // namespace

BERM_HOOK(int, execve, (const char* path, char* const* arguments, char* const* environment)) {
  return finish(exec_file(path, arguments, environment));
}

BERM_HOOK(int, execv, (const char* path, char* const* arguments)) {
  return finish(exec_file(path, arguments, environ));
}

BERM_HOOK(int, execvpe, (const char* name, char* const* arguments, char* const* environment)) {
  return finish(exec_searching(name, arguments, environment));
}

BERM_HOOK(int, execvp, (const char* name, char* const* arguments)) {
  return finish(exec_searching(name, arguments, environ));
}

BERM_HOOK(int, execveat,
          (int directory, const char* path, char* const* arguments, char* const* environment, int flags)) {
  return finish(exec_program({directory, path, arguments, environment, flags}));
}

BERM_HOOK(int, fexecve, (int fd, char* const* arguments, char* const* environment)) {
  if (fd < 0 || arguments == nullptr || environment == nullptr) return finish(-EINVAL);
  return hook_execveat(fd, "", arguments, environment, AT_EMPTY_PATH);
}

#define BERM_LISTED_EXEC(name, form)                                 \
  BERM_HOOK(int, name, (const char* path, const char* first, ...)) { \
    va_list more;                                                    \
    va_start(more, first);                                           \
    const long error = exec_listed(form, path, first, more);         \
    va_end(more);                                                    \
    return finish(error);                                            \
  }

BERM_LISTED_EXEC(execl, Form::kPlain)
BERM_LISTED_EXEC(execlp, Form::kSearching)
BERM_LISTED_EXEC(execle, Form::kWithEnvironment)

}  // namespace berm::shim
