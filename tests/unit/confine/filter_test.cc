#include "launcher/modes/confine/filter.h"

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

#include <cstring>
#include <random>

#include "launcher/modes/confine/libc_reads.h"

namespace berm {
namespace {

#if defined(__x86_64__)
constexpr uint32_t kArchitecture = AUDIT_ARCH_X86_64;
#else
constexpr uint32_t kArchitecture = AUDIT_ARCH_AARCH64;
#endif

// The few classic BPF instructions that a filter is made of.
uint32_t evaluate(const FilterProgram& program, const Syscall& syscall, uint32_t architecture = kArchitecture,
                  uint64_t address = 0) {
  seccomp_data data{
      .nr = static_cast<int>(syscall.number), .arch = architecture, .instruction_pointer = address};
  memcpy(data.args, syscall.arguments, sizeof data.args);
  uint32_t value = 0;
  for (size_t at = 0;; ++at) {
    const sock_filter& step = program.at(at);
    switch (step.code) {
      case BPF_LD | BPF_W | BPF_ABS:
        memcpy(&value, reinterpret_cast<const char*>(&data) + step.k, sizeof value);
        break;
      case BPF_ALU | BPF_AND | BPF_K:
        value &= step.k;
        break;
      case BPF_JMP | BPF_JA:
        at += step.k;
        break;
      case BPF_JMP | BPF_JEQ | BPF_K:
        at += value == step.k ? step.jt : step.jf;
        break;
      case BPF_JMP | BPF_JGT | BPF_K:
        at += value > step.k ? step.jt : step.jf;
        break;
      case BPF_JMP | BPF_JGE | BPF_K:
        at += value >= step.k ? step.jt : step.jf;
        break;
      default:
        EXPECT_EQ(step.code, BPF_RET | BPF_K);
        return step.k;
    }
  }
}

uint32_t expected(const std::vector<SyscallRule>& rules, const Syscall& syscall) {
  for (const SyscallRule& rule : rules) {
    if (rule.matches(syscall))
      return rule.handling == Handling::kErrno ? SECCOMP_RET_ERRNO | rule.error : SECCOMP_RET_USER_NOTIF;
  }
  return SECCOMP_RET_ALLOW;
}

class Filter : public testing::TestWithParam<int> {
 protected:
  const FilterOptions options = FilterOptions::numbered(GetParam());
  const std::vector<SyscallRule> rules = syscall_rules(options);
  const FilterProgram program = prebuilt_filter(options);
};

TEST_P(Filter, DoesWhatTheTableSays) {
  std::mt19937_64 random(4);
  for (const SyscallRule& rule : rules) {
    for (int attempt = 0; attempt < 60; ++attempt) {
      Syscall syscall{rule.number};
      for (long& argument : syscall.arguments)
        argument = random() % 2 == 0 ? 0 : static_cast<long>(random() >> random() % 64);
      if (random() % 2 == 0) syscall.arguments[5] = static_cast<long>(random() % 2 == 0 ? kPass : kAskBroker);
      for (const Condition& condition : rule.conditions) {
        long& argument = syscall.arguments[condition.argument];
        if (random() % 4 != 0) argument = static_cast<long>((argument & ~condition.mask) | condition.value);
      }
      ASSERT_EQ(evaluate(program, syscall), expected(rules, syscall)) << "system call " << rule.number;
    }
  }
}

TEST_P(Filter, HonoursThePassOnlyWhereLandlockSuffices) {
  for (const FileSyscall& row : file_syscalls()) {
    for (const long flags :
         {0L, 1L, 2L, 3L, 01000L, 01001L, 01002L, 01003L, 0100L, 01100L, 1L << 32 | 01000L}) {
      Syscall syscall{row.number, {0, 0, 0, 0, 0, kPass}};
      if (const char* const role = strchr(row.layout, 'f')) syscall.arguments[role - row.layout] = flags;
      FileCall call;
      ASSERT_TRUE(decode(syscall, call));
      EXPECT_EQ(evaluate(program, syscall) == SECCOMP_RET_ALLOW, landlock_suffices(options.pass, call))
          << "system call " << row.number << ", flags " << flags;
    }
  }
}

TEST_P(Filter, KnowsNoOtherArchitectureAndNoNewerCall) {
  constexpr uint32_t kAbsent = SECCOMP_RET_ERRNO | ENOSYS;
  constexpr long kX32 = 0x40000000;
  EXPECT_EQ(evaluate(program, {SYS_getpid}), SECCOMP_RET_ALLOW);
  EXPECT_EQ(evaluate(program, {SYS_getpid}, AUDIT_ARCH_I386), kAbsent);
  EXPECT_EQ(evaluate(program, {SYS_getpid | kX32}), kAbsent);
  EXPECT_EQ(evaluate(program, {kLastAuditedSyscall + 1}), kAbsent);
}

INSTANTIATE_TEST_SUITE_P(EveryKernelAndPolicy, Filter, testing::Range<int>(0, FilterOptions::kVariants));

TEST(LibcReads, PassFromOnePlaceInAPageAndOnlyToRead) {
  const FilterProgram plain = prebuilt_filter({.pass = {true, true}, .traps_reads = true});
  FilterProgram program = plain;
  pass_libc_reads(program);
  const Syscall read{SYS_openat, {AT_FDCWD, 0, O_RDONLY | O_CLOEXEC}};
  const uint64_t page = reinterpret_cast<uint64_t>(dlsym(RTLD_DEFAULT, "getpid")) / 4096 * 4096;
  std::vector<uint64_t> passed;
  for (uint64_t address = page; address < page + 4096; ++address) {
    if (evaluate(program, read, kArchitecture, address) == SECCOMP_RET_ALLOW) passed.push_back(address);
  }
  ASSERT_EQ(passed.size(), 1U);
  EXPECT_EQ(evaluate(program, read, kArchitecture, passed[0] % 4096 + 0x400000), SECCOMP_RET_USER_NOTIF);
  EXPECT_EQ(evaluate(program, read, AUDIT_ARCH_I386, passed[0]), SECCOMP_RET_ERRNO | ENOSYS);

  std::vector<Syscall> others = {{SYS_openat, {AT_FDCWD, 0, O_RDONLY, 0, 0, kAskBroker}}};
  for (int bit = 0; bit < 32; ++bit) {
    if (1L << bit != O_CLOEXEC) others.push_back({SYS_openat, {AT_FDCWD, 0, 1L << bit}});
  }
  for (long number = 0; number <= kLastAuditedSyscall + 1; ++number) {
    if (number != SYS_openat) others.push_back({number});
  }
  for (const Syscall& other : others) {
    EXPECT_EQ(evaluate(program, other, kArchitecture, passed[0]), evaluate(plain, other))
        << "system call " << other.number << ", flags " << other.arguments[2];
  }
}

}  // namespace
}  // namespace berm
