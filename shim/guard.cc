#include "shim/guard.h"

#include <linux/openat2.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "policy/engine/decide.h"
#include "policy/engine/open_flags.h"
#include "policy/engine/pass.h"
#include "shim/context.h"
#include "shim/conversation.h"
#include "shim/path_lock.h"
#include "shim/resolve.h"
#include "shim/shortcuts.h"

namespace berm::shim {
namespace {

// A call with its paths resolved and classified.
struct Inspection {
  Inspection(const Context& run, const FileCall& call) {
    PathEnding first;
    PathEnding second;
    error = space ? resolve(call.first, space, space->first, action.target, first) : -ENOMEM;
    // link(2) reports a missing source before it looks at the other path.
    const bool lacks_source =
        call.verb == Verb::kLink &&
        (!action.target.exists() || (first.slash && action.target.kind != FileKind::kDirectory));
    if (error == 0 && call.has_second() && !lacks_source) {
      error = resolve(call.second, space, space->second, action.destination, second);
    }
    if (error != 0) return;
    prospect = describe(call, first, second, action);
    if (!prospect.foregone) classify(*run.image, action);
  }

  bool decidable() const { return error == 0 && !prospect.foregone; }

  PathSpace space;
  Action action;
  Prospect prospect;
  long error = 0;
};

// Whether the rules alone let it through, with nothing to count or keep.
bool is_plainly_free(const Image& image, const Action& action) {
  return check_paths(action).allowed() && !needs_admission(image, action) &&
         !needs_annotation(image, action) && action.length <= image.limits.max_file_size;
}

// kUndecided if a path changed between its inspection and its lock.
long try_change(const Context& run, const Syscall& syscall, const FileCall& call, Cancel cancel) {
  const uint64_t changes = run.mailbox->changes;
  const uint32_t undos = run.mailbox->undos;
  Inspection seen(run, call);
  if (!seen.decidable()) return seen.error != 0 ? seen.error : -seen.prospect.error;
  seen.action.undos = undos;
  if (!is_plainly_free(*run.image, seen.action)) {
    PathLock lock(*run.mailbox, seen.action);
    if (lock.changed_since(changes)) return kUndecided;
    Conversation supervisor(*run.mailbox);
    Slot* const slot = supervisor.slot();
    if (slot != nullptr) {
      slot->appends = call.appends();
      slot->result = seen.prospect.error;
    }
    if (const long refusal = supervisor.ask(Ask::kChange, seen.action); refusal != 0) return refusal;
    if (slot != nullptr && slot->admitted) {
      const long result = perform(syscall);
      if (result >= 0) lock.note_change();
      supervisor.tell(Ask::kFinish, result);
      return result;
    }
  }
  // A FIFO or a terminal may block, and the thread be cancelled there.
  seen.space.release();
  return perform(syscall, cancel);
}

long change_in_preload(const Context& run, const Syscall& syscall, const FileCall& call, Cancel cancel) {
  long result = kUndecided;
  while (result == kUndecided || result == -kStartOver) result = try_change(run, syscall, call, cancel);
  return result;
}

// The path of the copy that a hidden file may have, or null.
const char* copy_of(const Context& run, Inspection& seen) {
  const Target& target = seen.action.target;
  if (!seen.decidable() || seen.action.op != Op::kRead || target.match.path_class != PathClass::kDeny ||
      target.kind != FileKind::kFile)
    return nullptr;
  const std::string_view directory = strchr(run.run_variable, '=') + 1;
  size_t length = 0;
  for (const std::string_view part :
       {directory, std::string_view("/"), std::string_view(kCopiesLink), target.path}) {
    if (length + part.size() >= PATH_MAX) return nullptr;
    memcpy(seen.space->second + length, part.data(), part.size());
    length += part.size();
  }
  seen.space->second[length] = '\0';
  return raw_syscall(SYS_faccessat, AT_FDCWD, seen.space->second, F_OK) == 0 ? seen.space->second : nullptr;
}

// Landlock is unknown to access(2), and so is the policy.
long probe(const Context& run, const Syscall& syscall, const FileCall& call) {
  const long result = perform(syscall, Cancel::kNo, kPass);
  if (result != 0 || (call.mode & (R_OK | W_OK)) == 0 || run.header->observes) return result;
  if ((call.mode & W_OK) == 0 && is_plainly_readable(run, call)) return 0;
  Inspection seen(run, call);
  if (!seen.decidable() || !would_refuse(*run.image, nullptr, seen.action) || copy_of(run, seen) != nullptr)
    return 0;
  return run.sealed() ? ask_broker(syscall) : Conversation(*run.mailbox).ask(Ask::kProbe, seen.action);
}

bool stays_in_scratch(const Context& run, const FileCall& call) {
  const Inspection seen(run, call);
  return seen.decidable() && check_paths(seen.action).allowed() && !needs_admission(*run.image, seen.action);
}

// Archivers set the mode and owner that a new file already has. That needs no broker.
bool changes_nothing(const FileCall& call) {
  struct stat status {};
  if (!call.first.is_descriptor || (call.verb != Verb::kChmod && call.verb != Verb::kChown)) return false;
  if (raw_syscall(SYS_fstat, call.first.directory, &status) != 0 ||
      (status.st_mode & (S_ISUID | S_ISGID)) != 0)
    return false;
  const auto keeps = [](uint64_t wanted, uint32_t id) { return static_cast<uint32_t>(wanted) == id; };
  const bool same = call.verb == Verb::kChmod
                        ? (status.st_mode & 07777) == (call.mode & 07777)
                        : keeps(call.values[0], status.st_uid) && keeps(call.values[1], status.st_gid);
  // Only a descriptor that is open for writing shows that the policy lets the file change.
  return same && status.st_uid == raw_syscall(SYS_geteuid) && S_ISREG(status.st_mode) &&
         (raw_syscall(SYS_fcntl, call.first.directory, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

// libc goes on saying no once there has been a second thread, as in `git clone`.
bool is_only_thread() {
  if (__libc_single_threaded != 0) return true;
  constexpr int kCallsBetweenLooks = 64;
  static constinit thread_local int calls_until_look = 0;
  if (calls_until_look-- > 0) return false;
  // That directory has a link for each thread, and two of its own.
  struct stat threads {};
  const bool is_alone =
      raw_syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &threads, 0) == 0 && threads.st_nlink == 3;
  calls_until_look = is_alone ? 0 : kCallsBetweenLooks;
  return is_alone;
}

// A umask can be read only by setting it, which another thread must not see.
Syscall with_umask(Syscall syscall, const FileCall& call) {
  const bool makes =
      syscall.number == SYS_mkdirat || (syscall.number == SYS_openat && (call.flags & O_CREAT) != 0);
  if (!makes || !is_only_thread()) return syscall;
  const long mask = raw_syscall(SYS_umask, 077);
  if (mask < 0) return syscall;
  raw_syscall(SYS_umask, mask);
  syscall.arguments[4] = static_cast<long>(kUmaskIs) + mask;
  return syscall;
}

// Landlock has the first word; what it refuses goes to the broker, which decides and explains.
long change_in_sealed(const Context& run, const Syscall& syscall, const FileCall& call, Cancel cancel) {
  if (changes_nothing(call)) return 0;
  // An open that only might create could also read a hidden file.
  const bool looks_first =
      run.header->checks_scratch || (run.header->checks_reads && call.opens() && !open_writes(call.flags));
  if (landlock_suffices(run.header->pass, call) && (!looks_first || stays_in_scratch(run, call))) {
    const long result = perform(syscall, cancel, kPass);
    if (result != -EACCES && result != -EXDEV) return result;
  }
  return ask_broker(with_umask(syscall, call), cancel);
}

long read_by_ruling(const Context& run, const Syscall& syscall, const FileCall& call, Cancel cancel) {
  if (run.preload() || run.header->has_copies) {
    Inspection seen(run, call);
    if (const char* copy = run.header->has_copies ? copy_of(run, seen) : nullptr)
      return perform(make_syscall(SYS_openat, AT_FDCWD, copy, call.flags));
    if (run.preload() && !seen.decidable()) return seen.error != 0 ? seen.error : -seen.prospect.error;
    const long error = run.preload() ? Conversation(*run.mailbox).ask(Ask::kRead, seen.action) : 0;
    if (error != 0) return error;
  }
  return run.sealed() ? ask_broker(syscall, cancel) : perform(syscall, cancel);
}

long read(const Context& run, const Syscall& syscall, const FileCall& call, Cancel cancel) {
  const bool may_try =
      !run.header->audits_reads && (run.preload() || landlock_suffices(run.header->pass, call));
  const long result = may_try ? open_if_readable(run, syscall, call, cancel) : kUndecided;
  return result != kUndecided ? result : read_by_ruling(run, syscall, call, cancel);
}

bool creates_with_slash(const FileCall& call) {
  return call.first.creates && !is_wild(call.first.address) &&
         std::string_view(reinterpret_cast<const char*>(call.first.address)).ends_with('/');
}

// Takes openat2's flags from memory. Returns the error, if the kernel would refuse them or the path for
// breaking their RESOLVE_ terms.
long read_open_how(const Context& run, FileCall& call) {
  if (call.values[1] < sizeof(open_how)) return -EINVAL;
  if (is_wild(call.values[0])) return -EFAULT;
  const auto& how = *reinterpret_cast<const open_how*>(call.values[0]);
  set_open_flags(call, static_cast<int>(how.flags), static_cast<mode_t>(how.mode));
  call.first.in_root = (how.resolve & RESOLVE_IN_ROOT) != 0;
  if (run.sealed() || how.resolve == 0 || check_arguments(call) != 0) return 0;
  // The kernel checks the flags before the path, and an empty path then stops it.
  if (raw_syscall(SYS_openat2, -1, "", &how, call.values[1]) == -EINVAL) return -EINVAL;
  // Such an open always fails, and it stops before the last name, which the pin below would follow.
  if (creates_with_slash(call))
    return raw_syscall(SYS_openat2, call.first.directory, call.first.address, &how, call.values[1]);
  const open_how pin{.flags = O_PATH | O_CLOEXEC | (open_follows(call.flags) ? 0U : O_NOFOLLOW),
                     .resolve = how.resolve};
  const long fd = raw_syscall(SYS_openat2, call.first.directory, call.first.address, &pin, sizeof pin);
  if (fd >= 0) raw_syscall(SYS_close, fd);
  return fd == -ELOOP || fd == -EXDEV || fd == -EINVAL ? fd : 0;
}

}  // namespace

long guard(const Syscall& syscall, Cancel cancel) {
  const Context& run = context();
  FileCall call;
  if (run.mode == Context::Mode::kOutside || !decode(syscall, call)) return perform(syscall, cancel);
  if (run.mode == Context::Mode::kSealedBlind) return ask_broker(syscall, cancel);
  if (const long error = call.verb == Verb::kOpenHow ? read_open_how(run, call) : 0; error != 0) return error;
  if (const int error = check_arguments(call); error != 0) return -error;
  if (call.verb == Verb::kAccess) return probe(run, syscall, call);
  if (call.opens() && !open_may_change(call.flags)) return read(run, syscall, call, cancel);
  if (run.sealed()) return change_in_sealed(run, syscall, call, cancel);
  if (call.verb == Verb::kMakeSymlink && !is_wild(call.values[0]) &&
      *reinterpret_cast<const char*>(call.values[0]) == '\0') {
    return -ENOENT;
  }
  const long result = change_if_scratch(run, syscall, call, cancel);
  return result != kUndecided ? result : change_in_preload(run, syscall, call, cancel);
}

long guard_bind(const Syscall& syscall, const char* path) {
  const FileCall call{
      .verb = Verb::kMakeNode, .first = {.address = reinterpret_cast<uint64_t>(path)}, .mode = S_IFSOCK};
  const long result = change_in_preload(context(), syscall, call, Cancel::kNo);
  return result == -EEXIST ? -EADDRINUSE : result;
}

}  // namespace berm::shim
