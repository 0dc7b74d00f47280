// System calls by name or number, with up to six arguments:
//
//   syscall NAME ...        through libc's syscall()
//   inline NAME ...         by the instruction itself, as Go and Bun make them
//   sixth VALUE NAME ...    the same with VALUE as the sixth argument
//   i386 NUMBER PATH [N]    through the 32-bit entry point

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "tests/programs/driver/driver.h"

namespace driver {
namespace {

using Registers = std::array<long, 6>;

#define NAMED(name) \
  { #name, SYS_##name }

// clang-format off
const std::map<std::string, long> kNumbers = {
#ifdef __x86_64__
    NAMED(open), NAMED(creat), NAMED(unlink), NAMED(rmdir), NAMED(rename), NAMED(mkdir), NAMED(link),
    NAMED(symlink), NAMED(mknod), NAMED(chmod), NAMED(chown), NAMED(lchown), NAMED(utime), NAMED(utimes),
    NAMED(futimesat),
#endif
    NAMED(openat), NAMED(openat2), NAMED(unlinkat), NAMED(renameat), NAMED(renameat2), NAMED(mkdirat),
    NAMED(linkat), NAMED(symlinkat), NAMED(mknodat), NAMED(truncate), NAMED(ftruncate), NAMED(fchmod),
    NAMED(fchmodat), NAMED(fchown), NAMED(fchownat), NAMED(utimensat), NAMED(setxattr), NAMED(lsetxattr),
    NAMED(fsetxattr), NAMED(removexattr), NAMED(lremovexattr), NAMED(fremovexattr), NAMED(ioctl),
    NAMED(execve), NAMED(kill), NAMED(tkill), NAMED(tgkill), NAMED(ptrace), NAMED(prctl), NAMED(prlimit64),
    NAMED(pidfd_open), NAMED(pidfd_getfd), NAMED(pidfd_send_signal), NAMED(io_uring_setup), NAMED(unshare),
    NAMED(chroot), NAMED(setsid), NAMED(setfsuid), NAMED(setresuid), NAMED(setresgid), NAMED(setgroups),
    NAMED(landlock_create_ruleset),
    // Newer than the oldest supported headers, and numbered alike on every architecture.
    {"fchmodat2", 452}, {"setxattrat", 463}, {"removexattrat", 466}, {"file_setattr", 469},
};
// clang-format on

long with_errno(long result) {
  if (result >= 0 || result < -4095) return result;
  errno = static_cast<int>(-result);
  return -1;
}

long through_libc(long number, const Registers& r) {
  return syscall(number, r[0], r[1], r[2], r[3], r[4], r[5]);
}

// Clears the sixth register afterwards, so that a later call does not carry its value.
long by_instruction(long number, const Registers& r) {
  const long a = r[0], b = r[1], c = r[2], d = r[3], e = r[4], f = r[5];
#if defined(__x86_64__)
  register long r10 asm("r10") = d, r8 asm("r8") = e, r9 asm("r9") = f;
  asm volatile("syscall; xor %%r9, %%r9"
               : "+a"(number), "+r"(r9)
               : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8)
               : "rcx", "r11", "memory");
  return with_errno(number);
#elif defined(__aarch64__)
  register long x8 asm("x8") = number, x0 asm("x0") = a, x1 asm("x1") = b, x2 asm("x2") = c;
  register long x3 asm("x3") = d, x4 asm("x4") = e, x5 asm("x5") = f;
  asm volatile("svc 0; mov x5, xzr"
               : "+r"(x0), "+r"(x5)
               : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4)
               : "memory");
  return with_errno(x0);
#endif
}

Prepared prepare(Arguments& arguments, long (*route)(long, const Registers&), long sixth = 0) {
  const std::string name = arguments.word();
  const long number = kNumbers.contains(name) ? kNumbers.at(name) : Arguments({name}).number();
  arguments.opens = name.starts_with("open") || name == "creat";
  Registers registers{};
  for (long& value : registers) value = arguments.number_or_pointer();
  if (sixth != 0) registers[5] = sixth;
  return [=] { return route(number, registers); };
}

#ifdef __x86_64__
int call_as_i386(long number, const char* path, long second) {
  void* low = mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
  strncpy(static_cast<char*>(low), path, 4095);
  asm volatile("int $0x80" : "+a"(number) : "b"(low), "c"(second) : "r8", "r9", "r10", "r11", "memory");
  return static_cast<int>(with_errno(static_cast<int>(number)));
}
#endif

const Family<Primitive> kRoutes = {
    {"syscall", [](Arguments& arguments) { return prepare(arguments, through_libc); }},
    {"inline", [](Arguments& arguments) { return prepare(arguments, by_instruction); }},
    {"sixth", [](Arguments& arguments) { return prepare(arguments, by_instruction, arguments.number()); }},
#ifdef __x86_64__
    {"i386", calls(call_as_i386)},
#endif
};

}  // namespace
}  // namespace driver
