#include "shim/context.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "policy/engine/pass.h"
#include "policy/engine/raw_syscall.h"
#include "shim/kernel.h"
#include "shim/launch.h"
#include "shim/memory.h"
#include "shim/proc_self.h"

namespace berm::shim {
namespace {

// Threads that join at once all store the same values, but for which of their mappings is used.
constinit Context current;
constinit std::atomic<bool> joined = false;
constinit char run_variable[1024] = {};
constinit const char* postponed_directory = nullptr;  // within `run_variable`

// False if it does not fit. Copied piece by piece, since another thread may already be reading it.
bool keep_run_variable(std::string_view directory) {
  const size_t name = strlen(kRunVariable);
  if (name + 1 + directory.size() >= sizeof run_variable) return false;
  std::copy_n(kRunVariable, name, run_variable);
  run_variable[name] = '=';
  memmove(run_variable + name + 1, directory.data(), directory.size());
  return true;
}

// The address of the header, or null.
const char* map_shared_file(std::string_view directory) {
  char path[sizeof run_variable + 16];
  Text(path, sizeof path) << directory << "/" << kSharedFile;
  // The mailbox is reached through a symlink; in sealed mode there is a plain file instead.
  int protection = PROT_READ;
  long fd = raw_syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW, 0, 0, kPass);
  if (fd == -ELOOP) {
    protection |= PROT_WRITE;
    fd = raw_syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
  }
  if (fd < 0) return nullptr;
  const long size = raw_syscall(SYS_lseek, fd, 0, SEEK_END);
  const long memory = raw_syscall(SYS_mmap, 0, size, protection, MAP_SHARED, fd, 0);
  raw_syscall(SYS_close, fd);
  if (is_error(memory)) return nullptr;
  if ((protection & PROT_WRITE) != 0) raw_syscall(SYS_madvise, memory, size, MADV_DONTDUMP);
  const auto* const header = reinterpret_cast<const char*>(memory);
  const bool readable = static_cast<size_t>(size) >= sizeof(SharedHeader) &&
                        reinterpret_cast<const SharedHeader*>(header)->magic == kSharedMagic;
  return readable ? header : nullptr;
}

bool broker_is_present() { return ask_broker({SYS_faccessat, {AT_FDCWD}}) == -kBrokerPresent; }

void join_run(std::string_view directory) {
  const char* const shared = keep_run_variable(directory) ? map_shared_file(directory) : nullptr;
  if (shared == nullptr) {
    if (broker_is_present()) {
      current.mode = Context::Mode::kSealedBlind;
      return;
    }
    give_up(
        "berm: refused to start a program: it cannot reach the run named in BERM_RUN, which has ended or "
        "belongs to another user.\n");
  }
  const auto* header = reinterpret_cast<const SharedHeader*>(shared);
  current.header = header;
  current.image = reinterpret_cast<const Image*>(shared + header->image_offset);
  current.run_variable = run_variable;
  current.library = shared + header->library_offset;
  current.mode = header->sealed ? Context::Mode::kSealed : Context::Mode::kPreload;
  if (header->sealed) return;
  current.mailbox = reinterpret_cast<Mailbox*>(const_cast<char*>(shared) + header->mailbox_offset);
}

const char* find_variable(char* const* environment, std::string_view name) {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const char* const entry = *environment;
    if (entry[0] == name[0] && strncmp(entry, name.data(), name.size()) == 0 && entry[name.size()] == '=') {
      return entry + name.size() + 1;
    }
  }
  return nullptr;
}

[[gnu::noinline]] void join() {
  if (postponed_directory != nullptr) {
    join_run(postponed_directory);
    return joined.store(true, std::memory_order_release);
  }
  // `environ` is not set yet when a program's preinit functions run.
  char* const* const environment = environ != nullptr ? environ : read_words("/proc/self/environ", 0);
  const char* const directory = find_variable(environment, kRunVariable);
  const char* const policy = find_variable(environment, kPolicyVariable);
  if (directory != nullptr && *directory != '\0') {
    join_run(directory);
  } else if (broker_is_present()) {
    current.mode = Context::Mode::kSealedBlind;
  } else {
    launch(policy, environment);
  }
  joined.store(true, std::memory_order_release);
}

}  // namespace

const Context& context() {
  if (!joined.load(std::memory_order_acquire)) [[unlikely]] {
    join();
  }
  return current;
}

bool postpone_joining() {
  const char* const directory = joined ? nullptr : find_variable(environ, kRunVariable);
  rlimit file_size{};
  // Root may become a user who cannot open the shared file. A limit on size needs its signal handler.
  if (directory == nullptr || *directory == '\0' ||
      perform({SYS_getppid}, Cancel::kNo, kAskBroker) != -kMayJoinLate || raw_syscall(SYS_geteuid) == 0 ||
      raw_syscall(SYS_prlimit64, 0, RLIMIT_FSIZE, nullptr, &file_size) != 0 ||
      file_size.rlim_cur != RLIM_INFINITY || !keep_run_variable(directory)) {
    return false;
  }
  postponed_directory = run_variable + strlen(kRunVariable) + 1;
  return true;
}

bool is_joining_postponed() { return postponed_directory != nullptr; }

}  // namespace berm::shim
