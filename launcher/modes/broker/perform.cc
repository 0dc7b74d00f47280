#include "launcher/modes/broker/perform.h"

#include <sys/resource.h>
#include <sys/sysmacros.h>

#include <csignal>

#include "launcher/base/processes/descriptors.h"
#include "launcher/base/processes/process.h"
#include "launcher/modes/broker/adopt.h"
#include "launcher/modes/broker/identity.h"
#include "policy/engine/matcher.h"
#include "policy/engine/open_flags.h"
#include "policy/engine/raw_syscall.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

class Performer {
 public:
  Performer(Services& services, Trap& trap, const FileRequest& request, const Action& action,
            const Pinned& first, const Pinned& second)
      : services_(services),
        trap_(trap),
        request_(request),
        call_(request.call),
        action_(action),
        first_(first),
        second_(second),
        as_caller_(trap) {}

  long run() {
    if (action_.op == Op::kCreate) {
      const long result = [this] {
        const WithCallersUmask umask(trap_);
        return request_.perform ? request_.perform(first_) : create();
      }();
      return call_.opens() ? hand_over_new(result) : result;
    }
    if (request_.perform) return request_.perform(first_);
    switch (call_.verb) {
      case Verb::kOpen:
      case Verb::kOpenHow:
        return open_existing();
      case Verb::kUnlink:
        return raw_syscall(SYS_unlinkat, first_.parent.get(), first_.name.c_str(), call_.flags);
      case Verb::kRename:
        return rename();
      case Verb::kLink:
        return raw_syscall(SYS_linkat, AT_FDCWD, file().c_str(), second_.parent.get(), second_.name.c_str(),
                           AT_SYMLINK_FOLLOW);
      case Verb::kTruncate:
        return truncate();
      default:
        return call_.first.is_descriptor && can_copy_descriptors() ? set_through_descriptor()
                                                                   : set_through_pin();
    }
  }

 private:
  // A path that leads to the pinned file itself, even if that is a symlink.
  std::string file() const { return descriptor_path(first_.file.get()); }

  int open_flags() const { return call_.flags | O_CLOEXEC | O_NOCTTY; }

  long hand_over(const Fd& opened) const {
    return trap_.inject(opened.get(), (call_.flags & O_CLOEXEC) != 0);
  }

  long hand_over_new(long opened) const {
    if (opened < 0) return opened;
    const long number = hand_over(Fd(static_cast<int>(opened)));
    // With no descriptor to be had, the kernel would have made no file.
    if (number < 0 && action_.makes == FileKind::kFile) unlinkat(first_.parent.get(), first_.name.c_str(), 0);
    return number;
  }

  long create() {
    const int parent = first_.parent.get();
    const char* const name = first_.name.c_str();
    if (action_.makes == FileKind::kAnonymous)
      return raw_syscall(SYS_openat, first_.file.get(), ".", open_flags(), call_.mode);
    // O_EXCL follows no symlink, and opens no file that appeared after the decision.
    if (call_.opens()) return raw_syscall(SYS_openat, parent, name, open_flags() | O_EXCL, call_.mode);
    if (call_.verb == Verb::kMakeSymlink)
      return raw_syscall(SYS_symlinkat, request_.text.c_str(), parent, name);
    if (call_.verb == Verb::kMakeDirectory)
      return place_spare() ? 0 : raw_syscall(SYS_mkdirat, parent, name, call_.mode);
    return S_ISCHR(call_.mode) || S_ISBLK(call_.mode) ? -EPERM
                                                      : raw_syscall(SYS_mknodat, parent, name, call_.mode, 0);
  }

  bool place_spare() {
    const PathClass path_class = action_.target.match.path_class;
    // Python makes one of these beside every module, and writes little to each.
    if (path_class == PathClass::kGuarded || first_.name == "__pycache__" || as_caller_.differs())
      return false;
    Grants& grants = services_.cage.grants();
    const bool needed = !grants.covers(parent_of(first_.path), Grants::Access::kRead);
    if (path_class != PathClass::kScratch && !needed) return false;
    const Cursor cursor(services_.gate.rules().image, first_.path);
    const bool writable = path_class == PathClass::kScratch &&
                          cursor.match().path_class == PathClass::kScratch && !cursor.has(kNodeStricterBelow);
    const bool readable =
        needed && is_changeable(cursor.match().path_class) && !cursor.has(kNodeSealedDenyBelow);
    const auto place = [&](Grants::Access access) {
      return grants.place_spare(first_.parent.get(), first_.name, first_.path,
                                call_.mode & 01777 & ~trap_.umask(), access, needed);
    };
    return (writable && place(Grants::Access::kReadAndWrite)) || (readable && place(Grants::Access::kRead));
  }

  // /dev/tty is the terminal of whoever opens it.
  std::string terminal_of_caller() const {
    constexpr unsigned kPseudoTerminals = 136;
    const dev_t theirs = process_info(trap_.pid).value_or(ProcessInfo{}).terminal;
    if (theirs != 0 && theirs == process_info(getpid()).value_or(ProcessInfo{}).terminal) return "/dev/tty";
    return major(theirs) == kPseudoTerminals ? "/dev/pts/" + std::to_string(minor(theirs)) : "";
  }

  // Each open that waits holds two of the supervisor's descriptors, and the last quarter is kept for other
  // calls. The kernel gives out the lowest number that is free.
  long wait_for(const std::function<long()>& open) {
    rlimit descriptors{};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    if (static_cast<rlim_t>(first_.file.get()) < descriptors.rlim_cur / 4 * 3) return trap_.blocking(open);
    return refuse_outright(
               services_, trap_, act_for(action_.op), EMFILE,
               "so many opens are waiting for a FIFO or a device that berm is short of descriptors.",
               "Ask the user to start berm with a higher `ulimit -Hn`.")
        .value;
  }

  long open_existing() {
    // A descriptor that only pins a path cannot be injected. Programs fall back on openat.
    if ((call_.flags & O_PATH) != 0) return -ENOSYS;
    const mode_t mode = first_.status.st_mode;
    const bool is_own_terminal = S_ISCHR(mode) && first_.status.st_rdev == makedev(5, 0);
    const std::string path = is_own_terminal ? terminal_of_caller() : file();
    if (path.empty()) return -ENXIO;
    // An open that fails for want of a descriptor must not have emptied the file.
    const int access = call_.flags & O_ACCMODE;
    const int deferred = first_.kind == FileKind::kFile && (access == O_WRONLY || access == O_RDWR)
                             ? call_.flags & O_TRUNC
                             : 0;
    const auto reopen = [&] {
      return raw_syscall(SYS_openat, AT_FDCWD, path.c_str(),
                         open_flags() & ~(O_NOFOLLOW | O_CREAT | deferred));
    };
    const bool may_block =
        ((S_ISFIFO(mode) && access != O_RDWR) || (S_ISCHR(mode) && major(first_.status.st_rdev) != 1)) &&
        (call_.flags & O_NONBLOCK) == 0;
    const long result = may_block ? wait_for(reopen) : reopen();
    if (result < 0) return result;
    const Fd opened(static_cast<int>(result));
    const long number = hand_over(opened);
    const long emptied = number >= 0 && deferred != 0 ? raw_syscall(SYS_ftruncate, opened.get(), 0) : 0;
    return emptied < 0 ? emptied : number;
  }

  long move(int flags) const {
    return raw_syscall(SYS_renameat2, first_.parent.get(), first_.name.c_str(), second_.parent.get(),
                       second_.name.c_str(), flags);
  }

  long rename() {
    const bool from_scratch = action_.target.match.path_class == PathClass::kScratch;
    if (first_.kind != FileKind::kDirectory && from_scratch && action_.op == Op::kRename)
      return move_file_from_scratch();
    const long result = move(call_.flags);
    if (result == 0 && first_.kind == FileKind::kDirectory)
      services_.cage.grants().move(first_.path, second_.path);
    return result;
  }

  // The program can change what is in scratch at any moment, so nothing that was seen there is trusted.
  long move_file_from_scratch() {
    const int parent = second_.parent.get();
    const char* const name = second_.name.c_str();
    if (is_recorded(action_.destination.match.path_class))
      return adopt_file({first_.parent.get(), first_.name}, {parent, name},
                        (call_.flags & RENAME_NOREPLACE) == 0);
    // It may be a whole tree by now, but a directory cannot replace a file.
    const bool holds_place = second_.kind == FileKind::kAbsent;
    if (const long error = holds_place ? raw_syscall(SYS_mknodat, parent, name, S_IFREG, 0) : 0; error != 0)
      return error;
    const long result = move(0);
    if (result != 0 && holds_place) unlinkat(parent, name, 0);
    return result;
  }

  long truncate() {
    rlimit limit{};
    const uint64_t length = call_.values[0];
    if (prlimit(trap_.pid, RLIMIT_FSIZE, nullptr, &limit) == 0 && length > limit.rlim_cur &&
        length > static_cast<uint64_t>(first_.status.st_size)) {
      raw_syscall(SYS_tgkill, trap_.pid, trap_.tid, SIGXFSZ);
      return -EFBIG;
    }
    return raw_syscall(SYS_truncate, file().c_str(), length);
  }

  const timespec* times() const { return request_.times ? request_.times->data() : nullptr; }

  long set_through_descriptor() {
    const int fd = first_.file.get();
    switch (call_.verb) {
      case Verb::kChmod:
        return raw_syscall(SYS_fchmod, fd, call_.mode);
      case Verb::kChown:
        return raw_syscall(SYS_fchown, fd, call_.values[0], call_.values[1]);
      case Verb::kSetXattr:
        return raw_syscall(SYS_fsetxattr, fd, request_.text.c_str(), request_.value.data(),
                           request_.value.size(), call_.values[3]);
      case Verb::kRemoveXattr:
        return raw_syscall(SYS_fremovexattr, fd, request_.text.c_str());
      default:
        return raw_syscall(SYS_utimensat, fd, nullptr, times(), 0);
    }
  }

  long set_through_pin() {
    const int fd = first_.file.get();
    switch (call_.verb) {
      case Verb::kChmod:
        return first_.kind == FileKind::kSymlink
                   ? -EOPNOTSUPP
                   : raw_syscall(SYS_fchmodat, AT_FDCWD, file().c_str(), call_.mode);
      case Verb::kChown:
        return raw_syscall(SYS_fchownat, fd, "", call_.values[0], call_.values[1], AT_EMPTY_PATH);
      case Verb::kSetXattr:
        return raw_syscall(SYS_setxattr, file().c_str(), request_.text.c_str(), request_.value.data(),
                           request_.value.size(), call_.values[3]);
      case Verb::kRemoveXattr:
        return raw_syscall(SYS_removexattr, file().c_str(), request_.text.c_str());
      default:
        return raw_syscall(SYS_utimensat, fd, "", times(), AT_EMPTY_PATH);
    }
  }

  Services& services_;
  Trap& trap_;
  const FileRequest& request_;
  const FileCall& call_;
  const Action& action_;
  const Pinned& first_;
  const Pinned& second_;
  const AsCaller as_caller_;
};

}  // namespace

long perform(Services& services, Trap& trap, const FileRequest& request, const Action& action,
             const Pinned& first, const Pinned& second) {
  return Performer(services, trap, request, action, first, second).run();
}

}  // namespace berm
