// A trapped file call, from its copied arguments to its answer.

#include <linux/fs.h>
#include <sys/ioctl.h>

#include "launcher/gate/admission.h"
#include "launcher/modes/broker/file_request.h"
#include "launcher/modes/broker/hardened.h"
#include "launcher/modes/broker/identity.h"
#include "launcher/modes/broker/perform.h"
#include "launcher/modes/broker/terminals.h"
#include "policy/engine/matcher.h"
#include "policy/engine/open_flags.h"
#include "policy/engine/raw_syscall.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

using Access = Grants::Access;

class Operation {
 public:
  Operation(Services& services, Trap& trap, const FileRequest& request)
      : services_(services), gate_(services.gate), trap_(trap), request_(request), call_(request.call) {}

  Reply run() {
    for (;;) {
      const uint64_t generation = services_.locks.generation();
      undos_ = gate_.ledger().undos();
      if (const auto settled = resolve()) {
        // What is missing now may be about to come back.
        if (gate_.await_undo({.undos = undos_}, trap_) == kStartOver) continue;
        return *settled;
      }
      if (call_.verb == Verb::kAccess) return probe();
      // It may be held for hours, and only the FIFO itself is needed.
      if (call_.opens() && S_ISFIFO(first_.status.st_mode)) first_.parent.reset();
      if (action_.op == Op::kRead) return read();
      if (const auto settled = change(generation)) return *settled;
    }
  }

 private:
  // Returns the answer if it is already plain.
  std::optional<Reply> resolve() {
    int error = 0;
    {
      const AsCaller as_caller(trap_);
      error = pin(trap_, call_.first, request_.first, request_.resolve, first_);
      // link(2) reports a missing source before it looks at the other path.
      const bool lacks_source =
          call_.verb == Verb::kLink &&
          (first_.kind == FileKind::kAbsent || (first_.ending.slash && first_.kind != FileKind::kDirectory));
      if (error == 0 && call_.has_second() && !lacks_source)
        error = pin(trap_, call_.second, request_.second, 0, second_);
    }
    if (!trap_.is_waiting()) return Reply::error(ESRCH);
    if (error != 0) return refuse_unreadable(services_, trap_, error);
    action_ = {.target = first_.target(), .destination = second_.target(), .undos = undos_};
    prospect_ = describe(call_, first_.ending, second_.ending, action_);
    return prospect_.foregone ? std::optional(Reply::error(prospect_.error)) : std::nullopt;
  }

  bool may_continue() const { return !request_.perform && landlock_suffices(services_.cage.pass(), call_); }

  bool is_granted(std::string_view path, Access access) const {
    return services_.cage.grants().covers(path, access);
  }

  Reply probe() {
    const int error = gate_.probe(action_, trap_).error;
    return error != 0 ? Reply::error(error) : Reply::go_on();
  }

  Reply read() {
    const bool is_shims = first_.path == services_.shared_file;
    if (const Ruling ruling = is_shims ? Ruling{} : gate_.read(action_, trap_); ruling.error != 0)
      return trap_.refuse(ruling);
    const bool unconfined =
        (call_.flags & O_PATH) != 0 || first_.kind == FileKind::kDirectory || !first_.path.starts_with('/');
    if (may_continue() && (unconfined || is_granted(first_.path, Access::kRead))) return Reply::go_on();
    if (const auto refusal = refuse_borrowed_rights()) return *refusal;
    return Reply::result(perform(services_, trap_, request_, action_, first_, second_));
  }

  // What the broker could open but the caller must not, whatever the policy says.
  std::optional<Reply> refuse_borrowed_rights() {
    if (S_ISBLK(first_.status.st_mode) && !is_changeable(action_.target.match.path_class)) {
      return refuse_outright(services_, trap_, act_for(action_.op), EACCES,
                             "a disk device would give away every hidden file on it.", "");
    }
    if (const auto refusal = refuse_other_terminal(services_, trap_, act_for(action_.op), first_))
      return refusal;
    const pid_t owner = proc_owner(first_.path);
    if (owner == 0 || owner == trap_.pid || is_in_run(owner)) return std::nullopt;
    const std::string_view name = name_of(first_.path);
    const bool is_public = first_.kind == FileKind::kDirectory || name == "stat" || name == "statm" ||
                           name == "status" || name == "cmdline" || name == "comm" || name == "cgroup";
    return action_.op == Op::kRead && is_public ? std::nullopt : std::optional(Reply::error(EACCES));
  }

  // Whether all that is left to do lies in scratch that Landlock has granted.
  bool is_kernels_to_finish(const Image& image) const {
    if (!may_continue() || !check_paths(action_).allowed() || needs_admission(image, action_)) return false;
    if (action_.length > image.limits.max_file_size) return false;
    if (action_.op == Op::kWrite || action_.makes == FileKind::kAnonymous) {
      return !first_.path.starts_with('/') || is_granted(first_.path, Access::kReadAndWrite);
    }
    return is_granted(parent_of(first_.path), Access::kReadAndWrite) &&
           (!call_.has_second() || is_granted(parent_of(second_.path), Access::kReadAndWrite));
  }

  // A file that has lost the name it was opened by, but has others, may be a kept version or a guarded file.
  std::optional<Reply> refuse_unnamed() {
    if (!first_.unlinked || !is_recorded(action_.target.match.path_class)) return std::nullopt;
    // Unless it is a directory that is gone, or an O_TMPFILE, which was charged when it was linked.
    const bool was_nameless = name_of(first_.path) == "#" + std::to_string(first_.status.st_ino) &&
                              services_.linked.holds(first_.status);
    const bool stays_recorded =
        action_.op == Op::kMetadata ||
        (action_.op == Op::kLink && is_recorded(action_.destination.match.path_class));
    if (first_.status.st_nlink == 0 || (was_nameless && stays_recorded)) {
      action_.target.kind = FileKind::kAnonymous;
      gate_.annotate(action_, trap_);
      return std::nullopt;
    }
    return refuse_outright(
        services_, trap_, act_for(action_.op), EACCES,
        "the file has lost the name that it was opened by, so berm cannot tell what would change.",
        "Open it again by its present name.");
  }

  // A directory that Landlock may have granted must not come to stand above something stricter.
  bool would_move_grant(const Image& image) const {
    const auto moves = [&](const Target& from, const Target& to) {
      const bool is_scratch = from.match.path_class == PathClass::kScratch;
      return from.kind == FileKind::kDirectory &&
             Cursor(image, to.path).has(is_scratch ? kNodeStricterBelow : kNodeSealedDenyBelow);
    };
    if (action_.op != Op::kRename && action_.op != Op::kExchange) return false;
    return moves(action_.target, action_.destination) ||
           (action_.op == Op::kExchange && moves(action_.destination, action_.target));
  }

  // Landlock would go on letting the program give an O_TMPFILE from scratch a name there too.
  bool links_from_scratch(const Image& image) const {
    return action_.op == Op::kLink && first_.kind == FileKind::kAnonymous && is_recorded(action_) &&
           match_path(image, first_.path).path_class == PathClass::kScratch;
  }

  // Nothing, if the paths changed under it and it must start over.
  std::optional<Reply> change(uint64_t generation) {
    const Image& image = gate_.rules().image;
    classify(image, action_);
    if (is_kernels_to_finish(image)) return Reply::go_on();
    if (is_namespace_setting(first_.path)) return set_up_namespace();

    // Opening a FIFO changes nothing, and may wait for another call on the same path.
    const bool alters = !(action_.op == Op::kWrite && first_.kind == FileKind::kSpecial) &&
                        first_.kind != FileKind::kAnonymous && action_.makes != FileKind::kAnonymous;
    const PathLocks::Lock lock(services_.locks, alters ? first_.path : "", second_.path, trap_);
    if (!lock) return Reply::error(EINTR);
    if (services_.locks.generation() != generation) {
      const Op op = action_.op;
      const FileKind kind = first_.kind;
      if (const auto settled = resolve()) return settled;
      if (!lock.holds(alters ? first_.path : "", second_.path) || action_.op != op || first_.kind != kind)
        return std::nullopt;
    }
    gate_.annotate(action_, trap_);
    if (const auto refusal = refuse_unnamed()) return refusal;
    if (const auto refusal = refuse_borrowed_rights()) return refusal;
    if ((would_move_grant(image) || links_from_scratch(image)) && check_paths(action_).allowed())
      return Reply::error(EXDEV);
    return decide_and_perform(image);
  }

  // Root could map any user.
  Reply set_up_namespace() {
    const pid_t owner = proc_owner(first_.path);
    if (gate_.rules().policy.hardened_programs && action_.op == Op::kWrite && call_.opens() &&
        geteuid() != 0 && (owner == trap_.pid || is_in_run(owner))) {
      services_.has_namespaces = true;
      return Reply::result(open_namespace_setting(trap_, first_, call_.flags));
    }
    return refuse_outright(
        services_, trap_, Act::kWrite, EACCES,
        "a sealed run can set up user namespaces only with hardened_programs, and not as root.",
        kNestingAdvice);
  }

  std::optional<Reply> refuse(const Ruling& ruling) {
    return ruling.error == kStartOver ? std::nullopt : std::optional(trap_.refuse(ruling));
  }

  std::optional<Reply> decide_and_perform(const Image& image) {
    Reservation reservation(image, gate_.ledger(), action_);
    if (const Ruling ruling = gate_.reserve(reservation, action_, trap_, prospect_.error); ruling.error != 0)
      return refuse(ruling);

    Admission admission(gate_, action_, trap_);
    admission.change.appends = call_.appends();
    admission.change.target_directory = first_.parent.get();
    admission.change.destination_directory = second_.parent.get();
    const bool admitted = needs_admission(image, action_);
    if (const Ruling ruling = admitted ? admission.admit(reservation.delay_ns()) : Ruling{};
        ruling.error != 0)
      return refuse(ruling);
    const long result = perform(services_, trap_, request_, action_, first_, second_);
    const bool lost_race = result == -EEXIST && call_.opens() && (call_.flags & O_EXCL) == 0;
    if (result == 0 && action_.op == Op::kLink && first_.kind == FileKind::kAnonymous && admitted) {
      services_.linked.remember(first_.status);
    }
    reservation.settle(result >= 0);
    admission.finish(result < 0 ? static_cast<int>(-result) : 0);
    return lost_race ? std::nullopt : std::optional(Reply::result(result));
  }

  Services& services_;
  Gate& gate_;
  Trap& trap_;
  const FileRequest& request_;
  const FileCall& call_;
  Pinned first_;
  Pinned second_;
  Action action_;
  Prospect prospect_;
  uint32_t undos_ = 0;
};

// The loader and libc open libraries, locales and time zones for every program, with no pass. Where reads are
// trapped only so that new files can be served or a pattern matched, those need no resolving: Landlock holds
// the rest.
bool is_plain_system_read(const Services& services, const FileRequest& request) {
  const std::string& path = request.first;
  const FileCall& call = request.call;
  if (call.verb != Verb::kOpen || open_may_change(call.flags) || services.gate.rules().policy.audit.reads ||
      services.gate.observes() || !landlock_suffices(services.cage.pass(), call) ||
      path.find("..") != std::string::npos) {
    return false;
  }
  if (path == services.library) return true;
  const bool is_system = is_within(path, "/lib") || is_within(path, "/usr/lib") ||
                         is_within(path, "/usr/share/locale") || is_within(path, "/usr/share/zoneinfo") ||
                         path == "/etc/ld.so.cache" || path == "/etc/localtime";
  return is_system && match_path(services.gate.rules().image, path).path_class == PathClass::kReadOnly;
}

}  // namespace

Reply serve_request(Services& services, Trap& trap, const FileRequest& request) {
  return Operation(services, trap, request).run();
}

Reply serve_file(Services& services, Trap& trap) {
  FileRequest request;
  const FileCall& call = request.call;
  decode(trap.syscall(), request.call);
  const bool asked = trap.argument(5) == kAskBroker;
  if (call.verb == Verb::kAccess && asked && call.first.address == 0) return Reply::error(kBrokerPresent);
  const int error = copy_request(trap, request);
  // Landlock still lets a caller that cannot be read write to scratch. A shim has tried that before it asks.
  if (error == EPERM && !asked && !services.cage.plan().checks_reads &&
      landlock_suffices(services.cage.pass(), call)) {
    return Reply::go_on();
  }
  if (error != 0) return refuse_unreadable(services, trap, error);
  if (!asked && is_plain_system_read(services, request)) return Reply::go_on();
  if (call.verb == Verb::kChown && services.has_namespaces && !translate_owner(trap, request.call))
    return Reply::error(EINVAL);
  const auto& times = request.times;
  if (times && (*times)[0].tv_nsec == UTIME_OMIT && (*times)[1].tv_nsec == UTIME_OMIT)
    return Reply::result(0);
  return serve_request(services, trap, request);
}

Reply serve_attributes(Services& services, Trap& trap) {
  const auto command = static_cast<uint32_t>(trap.argument(1));
  if (command != FS_IOC_SETFLAGS && command != FS_IOC_FSSETXATTR) return Reply::error(ENOTTY);
  fsxattr attributes{};
  const int error =
      trap.read(trap.argument(2), &attributes, command == FS_IOC_SETFLAGS ? sizeof(int) : sizeof attributes);
  if (error != 0) return refuse_unreadable(services, trap, error);
  const FileRequest request{
      .call = {.verb = Verb::kSetXattr, .first = {.directory = trap.int_argument(0), .is_descriptor = true}},
      .perform = [&](const Pinned& pinned) {
        return raw_syscall(SYS_ioctl, pinned.file.get(), command, &attributes);
      }};
  return serve_request(services, trap, request);
}

}  // namespace berm
