#pragma once

// What the shim puts in a system call's unused sixth argument in sealed mode. Neither value is a secret.

#include <cstdint>

namespace berm {

// The filter lets the call through to Landlock. It honours the pass only on calls that Landlock alone stops
// from changing a guarded file, so forging it gains nothing.
inline constexpr uint64_t kPass = 0x6265726d70617373;

// The filter traps the call even if it would not otherwise, and the broker knows that the shim is listening.
inline constexpr uint64_t kAsk = 0x6265726d5f61736b;

// To a kAsk call that it gives up because a signal is pending, the broker answers this errno plus the
// signal's number. A plain EINTR then always means that the broker never saw the call, which is safe to
// repeat.
inline constexpr int kInterruptedBy = 3000;

}  // namespace berm
