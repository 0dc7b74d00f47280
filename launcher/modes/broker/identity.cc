#include "launcher/modes/broker/identity.h"

#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "launcher/base/processes/process.h"
#include "launcher/modes/confine/capabilities.h"
#include "policy/engine/raw_syscall.h"
#include "policy/support/error.h"
#include "policy/support/files.h"

namespace berm {
namespace {

struct CallerIdentity {
  uid_t user;
  gid_t group;
  std::vector<gid_t> groups;
  Capabilities capabilities;
};

// A broker thread has what the program started with, and the right to read callers that became other users.
const CallerIdentity& own() {
  static const CallerIdentity identity = [] {
    CallerIdentity made{geteuid(), getegid(), std::vector<gid_t>(std::max(getgroups(0, nullptr), 0)),
                        Capabilities::get()};
    made.groups.resize(std::max(getgroups(static_cast<int>(made.groups.size()), made.groups.data()), 0));
    made.capabilities.effective &= kKeptCapabilities | capability(CAP_SYS_PTRACE);
    return made;
  }();
  return identity;
}

// libc's wrappers would change every thread.
bool assume(uid_t user, gid_t group, const std::vector<gid_t>& groups, const Capabilities& capabilities) {
  const bool grouped =
      raw_syscall(SYS_setgroups, groups.size(), groups.data()) == 0 || groups == own().groups;
  raw_syscall(SYS_setfsgid, group);
  raw_syscall(SYS_setfsuid, user);
  return grouped && raw_syscall(SYS_setfsgid, -1) == group && raw_syscall(SYS_setfsuid, -1) == user &&
         capabilities.set();
}

void resume_own() {
  const CallerIdentity& identity = own();
  if (!identity.capabilities.set() ||
      !assume(identity.user, identity.group, identity.groups, identity.capabilities))
    abort();
}

thread_local bool own_directory = false;

}  // namespace

void become_broker_thread() {
  thread_local bool ready = false;
  if (std::exchange(ready, true)) return;
  interrupting_signal();
  own_directory = unshare(CLONE_FS) == 0;
  if (own().capabilities.permitted != 0) own().capabilities.set();
}

bool shares_user_namespace(pid_t tid) {
  const auto theirs = read_link(proc_path(tid, "ns/user"));
  return theirs == read_link("/proc/self/ns/user");
}

bool has_own_directory() { return own_directory; }

AsCaller::AsCaller(Trap& trap) {
  const CallerIdentity& identity = own();
  if (identity.capabilities.permitted == 0) return;
  const ThreadStatus& caller = trap.status();
  Capabilities capabilities = identity.capabilities;
  if (caller.user == identity.user && caller.group == identity.group && caller.groups == identity.groups &&
      caller.capabilities == (capabilities.effective & kKeptCapabilities)) {
    return;
  }
  // /proc checks the right to look into the caller against these, not against the broker's real ids.
  const uint64_t to_look = capabilities.effective & capability(CAP_SYS_PTRACE);
  // Capabilities in a user namespace of the caller's own making mean nothing here.
  capabilities.effective =
      to_look | (shares_user_namespace(trap.tid) ? capabilities.effective & caller.capabilities : 0);
  differs_ = true;
  if (assume(caller.user, caller.group, caller.groups, capabilities)) return;
  resume_own();
  throw Error("cannot take on the caller's user and groups");
}

AsCaller::~AsCaller() {
  const int saved = errno;
  if (differs_) resume_own();
  errno = saved;
}

WithCallersUmask::WithCallersUmask(Trap& trap) {
  static std::mutex shared_umask;
  const mode_t mask = trap.umask();
  if (!own_directory) lock_ = std::unique_lock(shared_umask);
  saved_ = umask(mask);
}

WithCallersUmask::~WithCallersUmask() { umask(saved_); }

}  // namespace berm
