#include "launcher/modes/confine/cage.h"

#include <fcntl.h>
#include <sys/prctl.h>

#include "launcher/modes/confine/capabilities.h"
#include "launcher/modes/confine/libc_reads.h"
#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm {
namespace {

int usable_abi() {
  const int abi = landlock_abi();
  if (abi == 0) throw_cannot_seal("Landlock is turned off in this kernel or refused by this container");
  if (abi < kLandlockCrossesDirectories)
    throw_cannot_seal("this kernel's Landlock is older than that of Linux 5.19");
  return abi;
}

}  // namespace

void throw_cannot_seal(const std::string& cause) {
  throw Error("cannot seal: " + cause +
              ". `berm doctor` has the details; --mode preload works without sealing, but "
              "holds only for programs that use libc");
}

std::string filter_failure(int error) {
  if (error == EBUSY)
    return "another seccomp listener already watches this process, as in some containers, and in WSL2 with "
           "mirrored networking, which networkingMode=nat in .wslconfig turns off";
  if (error == EINVAL) return "this kernel's seccomp is older than that of Linux 5.19";
  return "the seccomp filter was refused (" + error_text(error) + ")";
}

Cage::Cage(const Policy& policy, const Image& image, const Options& options)
    : abi_(usable_abi()),
      hides_terminals_(options.only_terminal.has_value()),
      ruleset_(abi_),
      plan_(plan_grants(policy, image, hides_terminals_, ruleset_, grants_)),
      judges_reads_(plan_.checks_reads || policy.audit.reads || options.observes),
      filter_{.pass = {.reads = !policy.filesystem.seal_reads, .truncation = abi_ >= kLandlockTruncation},
              .traps_reads = judges_reads_ || plan_.serves_reads,
              .traps_signals = abi_ < kLandlockScopes,
              .traps_datagrams = options.traps_datagrams,
              .traps_exits = options.traps_exits},
      rules_(syscall_rules(filter_)),
      program_(prebuilt_filter(filter_)) {
  // In a split /etc the broker must serve a resolv.conf or passwd that is replaced while the run lasts.
  if (plan_.serves_reads && !judges_reads_ && filter_.pass.reads &&
      grants_.names("/etc", Ruleset::Access::kRead))
    pass_libc_reads(program_);
  if (options.only_terminal)
    grant_path(*options.only_terminal, Ruleset::Access::kReadAndWrite, ruleset_, grants_);
  constexpr int kSpares = 4;
  make_spares(options.run_directory, kSpares, Ruleset::Access::kReadAndWrite, ruleset_, grants_);
  // One for each tool that makes its first directory in this run, such as ~/.npm, and starts a program there.
  constexpr int kReadableSpares = 16;
  if (plan_.grows_unreadable)
    make_spares(options.run_directory, kReadableSpares, Ruleset::Access::kRead, ruleset_, grants_);
}

void Cage::let_read(const std::string& path) {
  const Fd pinned(open(path.c_str(), O_PATH | O_CLOEXEC));
  if (!pinned || !ruleset_.grant(pinned.get(), false, Ruleset::Access::kRead))
    throw_errno("cannot grant " + escaped(path));
}

int Cage::enter() const {
  // With no_new_privs, no exec gives a capability back.
  Capabilities held = Capabilities::get();
  held = {held.effective & kKeptCapabilities, held.permitted & kKeptCapabilities,
          held.inheritable & kKeptCapabilities};
  if (!held.set() || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) throw_errno("cannot give up privileges");
  if (!ruleset_.enforce()) throw_cannot_seal("Landlock refused the ruleset (" + error_text(errno) + ")");
  const int listener = install_filter(program_);
  if (listener < 0) throw_cannot_seal(filter_failure(errno));
  return listener;
}

}  // namespace berm
