#pragma once

// What the shim puts in a system call's unused sixth argument in sealed mode. Neither value is a secret.

#include <cstdint>

#include "policy/engine/file_call.h"

namespace berm {

// The filter lets the call through to Landlock. It honours the pass only on calls that Landlock alone stops
// from changing a guarded file, so forging it gains nothing.
inline constexpr uint64_t kPass = 0x6265726d70617373;

// The filter traps the call even if it would not otherwise, and the broker knows that the shim is listening.
inline constexpr uint64_t kAskBroker = 0x6265726d5f61736b;

// To a kAskBroker call that it gives up because a signal is pending, the broker answers this errno plus the
// signal's number. A plain EINTR then always means that the broker never saw the call, which is safe to
// repeat.
inline constexpr int kInterruptedBy = 3000;

// The broker's answer to a kAskBroker faccessat with no path, by which a shim that cannot map the run's
// shared file learns that the kernel stands behind it.
inline constexpr int kBrokerPresent = 3000;

// The filter's own answer to a kAskBroker getppid, if the shim has nothing to do as a program starts or ends.
inline constexpr int kMayJoinLate = 3001;

// In the unused fifth argument of a kAskBroker openat or mkdirat, this plus the caller's umask, which saves
// the broker a look into /proc. A program may have any umask, so it gains nothing by lying.
inline constexpr uint64_t kUmaskIs = 0x756d61736b000000;

// What Landlock can be trusted with in this run.
struct PassTerms {
  bool reads = false;       // no under filesystem.seal_reads
  bool truncation = false;  // from Landlock ABI 3

  // openat2 keeps its flags in memory, where they can change after any check.
  constexpr bool openat2() const { return reads && truncation; }
};

// The invariant of sealed mode: only such a call may carry the pass, or be answered CONTINUE.
constexpr bool landlock_suffices(const PassTerms& terms, const FileCall& call) {
  if (is_metadata(call.verb)) return false;
  if (call.verb == Verb::kOpenHow) return terms.openat2();
  if (call.verb == Verb::kTruncate) return terms.truncation;
  const int access = call.flags & O_ACCMODE;
  if (call.verb != Verb::kOpen || (call.flags & O_PATH) != 0 || access == O_WRONLY) return true;
  return terms.reads && (terms.truncation || !call.truncates() || access == O_RDWR);
}

}  // namespace berm
