// posix_spawn, system and popen start a program, and may open files, with calls inside libc that no hook
// sees.

#include <spawn.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "policy/engine/open_flags.h"
#include "shim/conversation.h"
#include "shim/guard.h"
#include "shim/program.h"

namespace berm::shim {
namespace {

// glibc's private record of one file action. New kinds have only ever been added at the end.
struct FileAction {
  enum Kind : int { kClose, kDup2, kOpen, kChdir, kFchdir };
  Kind kind;
  union {
    struct {
      int fd;
      const char* path;
      int flags;
      mode_t mode;
    } open;
    const char* directory_path;
    int directory_fd;
  };
};

// Plays a spawn's file actions ahead of libc: follows its changes of directory, and in preload mode makes
// each open once through the guard, so that libc's own finds the file already charged and kept.
class Rehearsal {
 public:
  explicit Rehearsal(const posix_spawn_file_actions_t* given) : given_(given) {}
  ~Rehearsal() {
    change_directory(AT_FDCWD);
    if (copy_.__actions != nullptr) unmap_pages(copy_.__actions, size());
  }

  long play(bool opens) {
    directory_ = change_directory(AT_FDCWD);
    for (int i = 0; given_ != nullptr && i < given_->__used; ++i) {
      const FileAction& action = reinterpret_cast<const FileAction*>(given_->__actions)[i];
      long result = 0;
      if (action.kind == FileAction::kChdir) result = enter(directory_, action.directory_path);
      // The descriptor may be one that only the child will have; libc then has the last word.
      if (action.kind == FileAction::kFchdir) enter(action.directory_fd, ".");
      if (action.kind == FileAction::kOpen && opens) result = open_once(action, i);
      if (result < 0) return result;
    }
    return 0;
  }

  int directory() const { return directory_; }
  const posix_spawn_file_actions_t* actions() const { return copy_.__actions != nullptr ? &copy_ : given_; }

 private:
  size_t size() const { return given_->__used * sizeof(FileAction); }

  int change_directory(int fd) {
    if (directory_ != AT_FDCWD) raw_syscall(SYS_close, directory_);
    return directory_ = fd;
  }

  long enter(int from, const char* path) {
    const long fd = raw_syscall(SYS_openat, from, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 ? fd : change_directory(static_cast<int>(fd));
  }

  long open_once(const FileAction& action, int index) {
    const std::string_view path = action.open.path;
    const int flags = action.open.flags;
    // These name the child's own descriptors.
    if (path.starts_with("/dev/std") || path.starts_with("/dev/fd/") || path.starts_with("/proc/self/fd/"))
      return 0;
    struct stat status {};
    if (raw_syscall(SYS_newfstatat, directory_, path.data(), &status, 0) == 0 &&
        kind_of(status.st_mode) == FileKind::kSpecial) {
      // Opening a FIFO or a device twice is not the same as opening it once.
      return guard(make_syscall(SYS_faccessat, directory_, path.data(), open_writes(flags) ? W_OK : R_OK));
    }
    const long fd = guarded_open(directory_, path.data(), flags | O_CLOEXEC, action.open.mode);
    if (fd < 0) return fd;
    raw_syscall(SYS_close, fd);
    return (flags & O_EXCL) != 0 ? drop_exclusive(index) : 0;
  }

  long drop_exclusive(int index) {
    if (copy_.__actions == nullptr) {
      void* const pages = map_pages(size());
      if (pages == nullptr) return -ENOMEM;
      copy_ = *given_;
      copy_.__actions = static_cast<__spawn_action*>(memcpy(pages, given_->__actions, size()));
    }
    reinterpret_cast<FileAction*>(copy_.__actions)[index].open.flags &= ~O_EXCL;
    return 0;
  }

  const posix_spawn_file_actions_t* given_;
  posix_spawn_file_actions_t copy_{};
  int directory_ = AT_FDCWD;
};

// The first argument receives a pid, or for pidfd_spawn a descriptor.
using Spawn = int(int*, const char*, const posix_spawn_file_actions_t*, const posix_spawnattr_t*,
                  char* const*, char* const*);

constinit Next<Spawn> next_spawn("posix_spawn");
constinit Next<Spawn> next_pidfd_spawn("pidfd_spawn");

#define BERM_SPAWN_PARAMETERS                                              \
  int *child, const char *name, const posix_spawn_file_actions_t *actions, \
      const posix_spawnattr_t *attributes, char *const *arguments, char *const *environment
#define BERM_SPAWN_ARGUMENTS child, name, actions, attributes, arguments, environment

// These return their error, and leave errno alone.
int spawn(Next<Spawn>& next, bool searches, BERM_SPAWN_PARAMETERS) {
  if (next.get() == nullptr) return ENOSYS;
  const Context& run = context();
  const int saved = errno;
  Rehearsal rehearsal(actions);
  int started = 0;
  const auto start = [&](const char* path) {
    const int directory = rehearsal.directory();
    return start_program(
        {directory, path, arguments, environment, 0, directory, true}, [&](char* const* final) -> long {
          return -next.get()(&started, path, rehearsal.actions(), attributes, arguments, final);
        });
  };
  long error = rehearsal.play(run.preload());
  if (error == 0) error = searches ? search_path(rehearsal.directory(), name, start) : start(name);
  if (error == 0 && child != nullptr) *child = started;
  if (error == 0 && run.preload() && &next != &next_pidfd_spawn)
    Conversation(*run.mailbox).tell(Ask::kSpawned, started);
  errno = saved;
  return static_cast<int>(-error);
}

// Runs a shell command through libc. If the program has scrubbed its own environment, the command is wrapped
// so that its shell gets berm's variables back.
template <typename Result, typename Run>
Result through_shell(const char* command, Result failure, Run run_command) {
  const Context& run = context();
  if (command == nullptr || run.header == nullptr) return run_command(command);
  const char* const arguments[] = {"sh", "-c", command, nullptr};
  Linkage linkage = Linkage::kNative;
  const Program shell{.path = "/bin/sh",
                      .arguments = const_cast<char* const*>(arguments),
                      .environment = environ,
                      .spawns = true};
  if (finish(clear_to_start(run, shell, linkage)) != 0) return failure;
  const ChildEnvironment environment(run, environ, linkage);
  if (environment.intact()) return run_command(command);

  const size_t capacity = 4 * (strlen(command) + strlen(run.run_variable) + environment.size()) + 128;
  auto* const pages = static_cast<char*>(map_pages(2 * capacity));
  if (pages == nullptr) return finish(-ENOMEM), failure;
  Text preloads(pages + capacity, capacity);
  environment.write_preloads(preloads << "LD_PRELOAD=");
  Text wrapped(pages, capacity);
  const auto quote = [&](std::string_view word) {
    wrapped << " '";
    for (const char& c : word) wrapped << (c == '\'' ? std::string_view("'\\''") : std::string_view(&c, 1));
    wrapped << "'";
  };
  wrapped << "export";
  quote(preloads.view());
  quote(run.run_variable);
  wrapped << "; exec /bin/sh -c";
  quote(command);
  const Result result = run_command(wrapped.data());
  unmap_pages(pages, 2 * capacity);
  return result;
}

constinit Next<int(const char*)> next_system("system");
constinit Next<FILE*(const char*, const char*)> next_popen("popen");

}  // namespace

#if defined(__x86_64__)
// Programs built before glibc 2.15 expect a file with no "#!" to be run as a shell script.
namespace {
constinit Next<Spawn> next_old_spawn("posix_spawn", "GLIBC_2.2.5");
}

#define BERM_VERSIONED_SPAWN(function, symbol, next, searches)                            \
  extern "C" __attribute__((visibility("default"))) int function(BERM_SPAWN_PARAMETERS) { \
    return spawn(next, searches, BERM_SPAWN_ARGUMENTS);                                   \
  }                                                                                       \
  __asm__(".symver " #function ", " symbol ", remove")

BERM_VERSIONED_SPAWN(new_spawn, "posix_spawn@@GLIBC_2.15", next_spawn, false);
BERM_VERSIONED_SPAWN(new_spawnp, "posix_spawnp@@GLIBC_2.15", next_spawn, true);
BERM_VERSIONED_SPAWN(old_spawn, "posix_spawn@GLIBC_2.2.5", next_old_spawn, false);
BERM_VERSIONED_SPAWN(old_spawnp, "posix_spawnp@GLIBC_2.2.5", next_old_spawn, true);
#else
BERM_HOOK(int, posix_spawn, (BERM_SPAWN_PARAMETERS)) {
  return spawn(next_spawn, false, BERM_SPAWN_ARGUMENTS);
}
BERM_HOOK(int, posix_spawnp, (BERM_SPAWN_PARAMETERS)) {
  return spawn(next_spawn, true, BERM_SPAWN_ARGUMENTS);
}
#endif

BERM_HOOK(int, pidfd_spawn, (BERM_SPAWN_PARAMETERS)) {
  return spawn(next_pidfd_spawn, false, BERM_SPAWN_ARGUMENTS);
}
BERM_HOOK(int, pidfd_spawnp, (BERM_SPAWN_PARAMETERS)) {
  return spawn(next_pidfd_spawn, true, BERM_SPAWN_ARGUMENTS);
}

BERM_HOOK(int, system, (const char* command)) {
  constexpr int kShellDidNotStart = 127 << 8;
  return through_shell(command, kShellDidNotStart,
                       [](const char* final) { return next_system.get()(final); });
}

BERM_HOOK(FILE*, popen, (const char* command, const char* mode)) {
  return through_shell<FILE*>(command, nullptr,
                              [&](const char* final) { return next_popen.get()(final, mode); });
}
BERM_ALIAS(_IO_popen, popen);

}  // namespace berm::shim
