#include "launcher/modes/broker/hardened.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sched.h>

#include <csignal>
#include <sstream>

#include "launcher/base/processes/process.h"
#include "launcher/modes/broker/identity.h"
#include "policy/engine/raw_syscall.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

struct Opening {
  int user_namespace;
  const char* path;
  long result;
};

int open_from_within(void* argument) {
  Opening& opening = *static_cast<Opening*>(argument);
  // EINVAL says that it is there already.
  const long error = raw_syscall(SYS_setns, opening.user_namespace, CLONE_NEWUSER);
  opening.result = error != 0 && error != -EINVAL
                       ? error
                       : raw_syscall(SYS_openat, AT_FDCWD, opening.path, O_WRONLY | O_CLOEXEC);
  return 0;
}

}  // namespace

bool is_namespace_setting(std::string_view path) {
  const std::string_view name = name_of(path);
  return proc_owner(path) != 0 && (name == "uid_map" || name == "gid_map" || name == "setgroups");
}

// The kernel judges a map by the namespace of whoever opened it, and no thread can change its own. So a child
// that shares the broker's descriptors does it, from the caller's namespace.
long open_namespace_setting(Trap& trap, const Pinned& file, int flags) {
  const Fd theirs(open(proc_path(trap.tid, "ns/user").c_str(), O_RDONLY | O_CLOEXEC));
  if (!theirs) return -errno;
  const std::string path = descriptor_path(file.file.get());
  Opening opening{theirs.get(), path.c_str(), -EAGAIN};
  std::vector<char> stack(64 << 10);
  // The supervisor's main thread reaps it.
  clone(open_from_within, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | CLONE_FILES | SIGCHLD,
        &opening);
  if (opening.result < 0) return opening.result;
  return trap.inject(Fd(static_cast<int>(opening.result)).get(), (flags & O_CLOEXEC) != 0);
}

bool translate_owner(const Trap& trap, FileCall& call) {
  const auto translate = [&](uint64_t& value, const char* map) {
    const auto id = static_cast<uint32_t>(value);
    // Read from outside, each line has the first id inside, the reader's id for it, and a count.
    std::istringstream ranges(read_file(proc_path(trap.tid, map)).value_or(""));
    for (uint32_t inside = 0, outside = 0, count = 0; ranges >> inside >> outside >> count;) {
      if (id - inside >= count) continue;
      value = outside + id - inside;
      return true;
    }
    return id == UINT32_MAX;  // which leaves it as it is
  };
  return shares_user_namespace(trap.tid) ||
         (translate(call.values[0], "uid_map") && translate(call.values[1], "gid_map"));
}

// Chromium takes the fdinfo directory of a thread that then ends.
bool names_empty_root(Trap& trap) {
  std::string text;
  Pinned root;
  return trap.read_string(trap.argument(0), PATH_MAX, text) == 0 &&
         pin(trap, {.lookup = Lookup::kFollow}, text, 0, root) == 0 && proc_owner(root.path) == trap.pid &&
         name_of(root.path) == "fdinfo";
}

}  // namespace berm
