#pragma once

// Every system call that sealed mode does not simply allow. The filter is built from this table, and the
// broker dispatches by it.

#include <cstdint>
#include <vector>

#include "policy/engine/pass.h"

namespace berm {

// The highest number that has been read up on. Above it, and for any other architecture's calls, the
// answer is ENOSYS.
inline constexpr long kLastAuditedSyscall = 469;

enum class Handling : uint8_t {
  kErrno,  // the filter answers by itself
  kFile,
  kSocket,
  kExec,
  kExit,
  kAttributes,    // an ioctl that sets a file's flags
  kSignal,        // kill; and where Landlock cannot confine signals, every other way to send one
  kOtherProcess,  // sets something on the process that an argument names
  kUndumpable,    // prctl(PR_SET_DUMPABLE, 0)
  kChangeRoot,
  kMount,
  kListener,
  kTerminalInput,
  kTerminalPeer,
};

// (argument & mask) == value; or, with `differs`, argument != value.
struct Condition {
  unsigned argument;
  uint64_t mask;
  uint64_t value;
  bool differs = false;
};

struct SyscallRule {
  long number;
  Handling handling;
  std::vector<Condition> conditions;  // all must hold; at most one for each argument
  int error = 0;

  bool matches(const Syscall& syscall) const;
};

struct FilterOptions {
  PassTerms pass;
  bool traps_reads = false;
  bool traps_signals = false;
  bool traps_datagrams = false;
  bool traps_exits = false;

  // Each combination has a number.
  static constexpr unsigned kVariants = 64;
  static constexpr FilterOptions numbered(unsigned number) {
    const auto bit = [number](int index) { return (number >> index & 1) != 0; };
    return {{bit(0), bit(1)}, bit(2), bit(3), bit(4), bit(5)};
  }
  constexpr unsigned number() const {
    unsigned number = 0;
    for (const bool bit :
         {traps_exits, traps_datagrams, traps_signals, traps_reads, pass.truncation, pass.reads})
      number = number << 1 | (bit ? 1 : 0);
    return number;
  }
};

static_assert(1U << sizeof(FilterOptions) == FilterOptions::kVariants, "a new option needs its bit");

std::vector<SyscallRule> syscall_rules(const FilterOptions& options);

}  // namespace berm
