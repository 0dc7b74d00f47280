#include "shim/launch.h"

#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>

#include <iterator>

#include "policy/engine/raw_syscall.h"
#include "shim/kernel.h"
#include "shim/memory.h"
#include "shim/proc_self.h"

extern "C" const char __ehdr_start[];  // the linker's name for the start of this library

namespace berm::shim {
namespace {

// bin/berm beside the lib/ that really holds this library.
bool find_launcher(Text& path) {
  const char* library = nullptr;
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t, void* found) {
        if (object->dlpi_addr == reinterpret_cast<uintptr_t>(__ehdr_start)) {
          *static_cast<const char**>(found) = object->dlpi_name;
        }
        return 0;
      },
      &library);
  const long fd = raw_syscall(SYS_openat, AT_FDCWD, library, O_PATH | O_CLOEXEC);
  const bool named = fd >= 0 && descriptor_name(static_cast<int>(fd), path) == 0;
  raw_syscall(SYS_close, fd);
  if (!named) return false;
  path.resize(path.view().rfind('/'));
  return !(path << "/../bin/berm").overflowed();
}

bool is_same_file(const char* a, const char* b) {
  struct stat first {};
  struct stat second {};
  return raw_syscall(SYS_newfstatat, AT_FDCWD, a, &first, 0) == 0 &&
         raw_syscall(SYS_newfstatat, AT_FDCWD, b, &second, 0) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

}  // namespace

void give_up(std::string_view line) {
  constexpr int kExitFailure = 125;
  tell_program(line);
  for (;;) raw_syscall(SYS_exit_group, kExitFailure);
}

void launch(const char* policy, char* const* environment) {
  const PathSpace space;
  if (!space) give_up("berm: out of memory\n");
  Text launcher(space->first, sizeof space->first);
  const bool found = find_launcher(launcher);
  if (found && is_same_file(launcher.data(), "/proc/self/exe")) return;
  if (policy == nullptr || *policy == '\0') {
    tell_program("berm: warning: libberm.so is loaded but BERM_POLICY is not set, so nothing is enforced.\n");
    return;
  }
  char* const program = space->second;
  const long size =
      raw_syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", program, sizeof space->second - 1);
  const char* const options[] = {"berm", "run",  "-q",        "--mode", "preload",
                                 "-p",   policy, "--program", program,  "--"};
  char** const arguments = read_words("/proc/self/cmdline", std::size(options));
  if (found && size > 0 && arguments != nullptr) {
    program[size] = '\0';
    memcpy(arguments - std::size(options), options, sizeof options);
    raw_syscall(SYS_execve, launcher.data(), arguments - std::size(options), environment);
  }
  give_up("berm: cannot start bin/berm, which must lie beside the lib directory that holds libberm.so.\n");
}

}  // namespace berm::shim
