#include "launcher/modes/confine/syscall_table.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "policy/engine/file_call.h"
#include "policy/engine/raw_syscall.h"

namespace berm {
namespace {

constexpr Condition kNoPass{5, UINT64_MAX, kPass, true};
constexpr Condition kAsks{5, UINT64_MAX, kAskBroker};

// The kernel ignores the high half of an `int`, so the filter must too.
constexpr Condition int_is(unsigned argument, uint32_t value) { return {argument, UINT32_MAX, value}; }
constexpr Condition has_bit(unsigned argument, uint32_t bit) { return {argument, bit, bit}; }
constexpr Condition is_set(unsigned argument) { return {argument, UINT64_MAX, 0, true}; }

// An ioctl by its type and number, whatever size it is given with.
constexpr Condition ioctl_is(uint32_t type, uint32_t number) { return {1, 0xffff, type << 8 | number}; }

class Table {
 public:
  explicit Table(const FilterOptions& options) : options_(options) {
    for (const FileSyscall& row : file_syscalls()) add_file_call(row);
    add_ioctls();
    add_sockets();
    add_processes();
    options.traps_signals ? add_signals() : add_kills();
    for (const long number : std::initializer_list<long>{SYS_mount, SYS_umount2, SYS_pivot_root, SYS_setns,
                                                         SYS_open_tree, kSysOpenTreeAttr, SYS_move_mount,
                                                         SYS_fsopen, SYS_fspick, SYS_mount_setattr}) {
      trap(number, Handling::kMount);
    }
    // Once the supervisor's listener has closed, a survivor could install its own and answer itself.
    trap(SYS_seccomp, Handling::kListener,
         {int_is(0, SECCOMP_SET_MODE_FILTER), has_bit(1, SECCOMP_FILTER_FLAG_NEW_LISTENER)});
    // io_uring makes calls that no filter sees. Landlock is hidden because the broker would serve a program
    // that had confined itself as if it had not. The rest are so new that every program has a fallback.
    for (const long number : std::initializer_list<long>{
             SYS_io_uring_setup, SYS_io_uring_enter, SYS_io_uring_register, SYS_landlock_create_ruleset,
             SYS_landlock_restrict_self, kSysSetxattrat, kSysRemovexattrat, kSysFileSetattr}) {
      rules.push_back({number, Handling::kErrno, {}, ENOSYS});
    }
  }

  std::vector<SyscallRule> rules;

 private:
  void trap(long number, Handling handling, std::vector<Condition> conditions = {}) {
    rules.push_back({number, handling, std::move(conditions)});
  }

  static unsigned position(const FileSyscall& row, char role) {
    return static_cast<unsigned>(strchr(row.layout, role) - row.layout);
  }

  void add_file_call(const FileSyscall& row) {
    if (row.verb == Verb::kAccess) {
      trap(row.number, Handling::kFile, {has_bit(position(row, 'm'), W_OK), kNoPass});
      trap(row.number, Handling::kFile, {kAsks});
    } else if (row.verb == Verb::kOpen && strchr(row.layout, 'f') != nullptr) {
      add_open(row.number, position(row, 'f'));
    } else if (landlock_suffices(options_.pass, {.verb = row.verb, .flags = row.implied_flags})) {
      trap(row.number, Handling::kFile, {kNoPass});
    } else {
      trap(row.number, Handling::kFile);
    }
  }

  void add_open(long number, unsigned flags) {
    for (const int access : {O_RDONLY, O_WRONLY, O_RDWR, O_ACCMODE}) {
      for (const int truncates : {0, O_TRUNC}) {
        const int kind = access | truncates;
        if (landlock_suffices(options_.pass, {.verb = Verb::kOpen, .flags = kind})) continue;
        trap(number, Handling::kFile, {{flags, O_PATH | O_ACCMODE | O_TRUNC, static_cast<uint64_t>(kind)}});
      }
    }
    trap(number, Handling::kFile, {kAsks});
    if (options_.traps_reads) return trap(number, Handling::kFile, {{flags, O_PATH, 0}, kNoPass});
    for (const uint64_t bit : {O_WRONLY, O_RDWR, O_CREAT, O_TRUNC}) {
      trap(number, Handling::kFile, {{flags, O_PATH | bit, bit}, kNoPass});
    }
  }

  // These work through a descriptor that is open only for reading.
  void add_ioctls() {
    for (const Condition request : {ioctl_is('T', _IOC_NR(TIOCSTI)), ioctl_is('T', _IOC_NR(TIOCLINUX))}) {
      trap(SYS_ioctl, Handling::kTerminalInput, {request});
    }
    trap(SYS_ioctl, Handling::kTerminalPeer, {ioctl_is('T', _IOC_NR(TIOCGPTPEER))});
    for (const Condition request :
         {ioctl_is('f', _IOC_NR(FS_IOC_SETFLAGS)), ioctl_is('X', _IOC_NR(FS_IOC_FSSETXATTR))}) {
      trap(SYS_ioctl, Handling::kAttributes, {request});
    }
    constexpr uint32_t kBtrfs = 0x94;
    for (const Condition request : {
             ioctl_is('v', 2), ioctl_is('f', 4),     // set the inode's generation
             ioctl_is('f', 9),                       // ext4: migrate to extents
             ioctl_is('f', 19), ioctl_is('f', 133),  // turn on encryption, or verity
             ioctl_is('r', 0x11),                    // FAT: set attributes
             // btrfs: make, remove, receive or reflag a subvolume or snapshot
             ioctl_is(kBtrfs, 1), ioctl_is(kBtrfs, 14), ioctl_is(kBtrfs, 15), ioctl_is(kBtrfs, 23),
             ioctl_is(kBtrfs, 24), ioctl_is(kBtrfs, 26), ioctl_is(kBtrfs, 37), ioctl_is(kBtrfs, 63),
             ioctl_is(0xbc, 16), ioctl_is(0xbc, 17),  // bcachefs: the same
         }) {
      rules.push_back({SYS_ioctl, Handling::kErrno, {request}, EOPNOTSUPP});
    }
  }

  void add_sockets() {
    trap(SYS_connect, Handling::kSocket);
    trap(SYS_bind, Handling::kSocket);
    trap(SYS_sendto, Handling::kSocket, {is_set(4)});
    if (options_.traps_datagrams) {
      for (const long number : {SYS_sendmsg, SYS_sendmmsg, SYS_socket}) trap(number, Handling::kSocket);
      // A source route sends packets first to an address that no call names.
      for (const auto& [level, option] : std::initializer_list<std::pair<uint32_t, uint32_t>>{
               {IPPROTO_IP, IP_OPTIONS}, {IPPROTO_IPV6, IPV6_RTHDR}, {IPPROTO_IPV6, IPV6_2292PKTOPTIONS}}) {
        rules.push_back({SYS_setsockopt, Handling::kErrno, {int_is(1, level), int_is(2, option)}, EACCES});
      }
    } else {
      for (const long number : {SYS_sendmsg, SYS_sendmmsg}) trap(number, Handling::kSocket, {kAsks});
      trap(SYS_sendmsg, Handling::kSocket, {has_bit(2, MSG_FASTOPEN)});
      trap(SYS_sendmmsg, Handling::kSocket, {has_bit(3, MSG_FASTOPEN)});
    }
  }

  void add_processes() {
    trap(SYS_execve, Handling::kExec);
    trap(SYS_execveat, Handling::kExec);
    if (options_.traps_exits) trap(SYS_exit_group, Handling::kExit);
    if (!options_.traps_exits) rules.push_back({SYS_getppid, Handling::kErrno, {kAsks}, kMayJoinLate});
    trap(SYS_prctl, Handling::kUndumpable, {int_is(0, PR_SET_DUMPABLE), {1, UINT64_MAX, 0}});
    trap(SYS_chroot, Handling::kChangeRoot);
    trap(SYS_prlimit64, Handling::kOtherProcess, {is_set(0), is_set(2)});
    for (const long number :
         {SYS_sched_setaffinity, SYS_sched_setscheduler, SYS_sched_setattr, SYS_setpriority}) {
      trap(number, Handling::kOtherProcess, {is_set(0)});
    }
    trap(SYS_setpriority, Handling::kOtherProcess, {is_set(1)});
  }

  // Landlock confines these too, but without a word, and it cannot ask.
  void add_kills() {
    trap(SYS_kill, Handling::kSignal, {is_set(0), kNoPass});
    trap(SYS_pidfd_send_signal, Handling::kSignal, {kNoPass});
  }

  void add_signals() {
    for (const long number : {SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo,
                              SYS_pidfd_send_signal}) {
      trap(number, Handling::kSignal);
    }
    trap(SYS_fcntl, Handling::kSignal, {int_is(1, F_SETOWN)});
    // These keep the process to be signalled in memory.
    rules.push_back({SYS_fcntl, Handling::kErrno, {int_is(1, F_SETOWN_EX)}, EPERM});
    for (const uint32_t request : {FIOSETOWN, SIOCSPGRP}) {
      rules.push_back({SYS_ioctl, Handling::kErrno, {ioctl_is(_IOC_TYPE(request), _IOC_NR(request))}, EPERM});
    }
  }

  const FilterOptions& options_;
};

}  // namespace

bool SyscallRule::matches(const Syscall& syscall) const {
  return syscall.number == number &&
         std::all_of(conditions.begin(), conditions.end(), [&](const Condition& condition) {
           return ((syscall.arguments[condition.argument] & condition.mask) == condition.value) !=
                  condition.differs;
         });
}

std::vector<SyscallRule> syscall_rules(const FilterOptions& options) { return Table(options).rules; }

}  // namespace berm
