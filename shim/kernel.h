#pragma once

// The ways in which the shim makes a hooked call.

#include <cstdint>
#include <string_view>

#include "policy/engine/file_call.h"

namespace berm::shim {

// Whether the call is one at which a thread may be cancelled, as libc's open and connect are.
enum class Cancel : bool { kNo, kYes };

// The call as it is, or with `mark` as its sixth argument.
long perform(const Syscall& syscall, Cancel cancel = Cancel::kNo, uint64_t mark = 0);

// For a call that gives EINTR only when a signal gets in before the broker has it.
long perform_uninterrupted(const Syscall& syscall);

// kill and pidfd_send_signal. What Landlock refuses is put to the broker, which says why or asks a person.
long send_signal(const Syscall& syscall);

// Sealed mode: puts a call of up to five arguments to the broker, and repeats it if a signal got in first.
long ask_broker(const Syscall& syscall, Cancel cancel = Cancel::kNo);

// Blocks, in this thread, each signal whose handler would make a call fail with EINTR.
void block_interrupting_signals();

// Writes to stderr, unless that is a terminal in raw mode.
void tell_program(std::string_view text);

}  // namespace berm::shim
