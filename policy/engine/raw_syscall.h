#pragma once

#include <sys/syscall.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace berm {

// A system call with no libc in between: it returns -errno and leaves errno alone. The sixth argument's
// register is zero afterwards, or the next call made inside libc would carry the pass by accident.
inline long raw_syscall6(long number, long a, long b, long c, long d, long e, long f) {
#if defined(__x86_64__)
  register long r10 asm("r10") = d;
  register long r8 asm("r8") = e;
  asm volatile("mov %[f], %%r9\n\tsyscall\n\txor %%r9d, %%r9d"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), [f] "g"(f)
               : "rcx", "r9", "r11", "memory", "cc");
  return number;
#elif defined(__aarch64__)
  register long x8 asm("x8") = number;
  register long x0 asm("x0") = a;
  register long x1 asm("x1") = b;
  register long x2 asm("x2") = c;
  register long x3 asm("x3") = d;
  register long x4 asm("x4") = e;
  asm volatile("mov x5, %[f]\n\tsvc 0\n\tmov x5, xzr"
               : "+r"(x0)
               : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), [f] "r"(f)
               : "x5", "memory", "cc");
  return x0;
#else
#error "berm supports x86-64 and AArch64"
#endif
}

template <typename T>
long to_word(T value) {
  if constexpr (std::is_null_pointer_v<T>) {
    return 0;
  } else if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<long>(value);
  } else {
    return static_cast<long>(value);
  }
}

template <typename... Arguments>
long raw_syscall(long number, Arguments... arguments) {
  const long words[6] = {to_word(arguments)...};
  return raw_syscall6(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

constexpr bool is_error(long result) { return result < 0 && result >= -4095; }

// Calls that are newer than the oldest supported headers. Their numbers are the same on every architecture.
inline constexpr long kSysFchmodat2 = 452;
inline constexpr long kSysSetxattrat = 463;
inline constexpr long kSysRemovexattrat = 466;
inline constexpr long kSysOpenTreeAttr = 467;
inline constexpr long kSysFileSetattr = 469;

}  // namespace berm
