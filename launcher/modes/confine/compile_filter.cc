#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <cstddef>
#include <memory>

#include "launcher/modes/confine/filter.h"
#include "policy/support/error.h"
#include "policy/support/fd.h"

namespace berm {
namespace {

void check(int result) {
  if (result < 0) throw Error("cannot build the seccomp filter: " + error_text(-result));
}

void add_rule(scmp_filter_ctx filter, const SyscallRule& rule) {
  std::vector<scmp_arg_cmp> comparisons;
  comparisons.reserve(rule.conditions.size());
  for (const Condition& condition : rule.conditions) {
    comparisons.push_back(
        condition.differs
            ? scmp_arg_cmp{condition.argument, SCMP_CMP_NE, condition.value, 0}
            : scmp_arg_cmp{condition.argument, SCMP_CMP_MASKED_EQ, condition.mask, condition.value});
  }
  const uint32_t action = rule.handling == Handling::kErrno ? SCMP_ACT_ERRNO(rule.error) : SCMP_ACT_NOTIFY;
  check(seccomp_rule_add_array(filter, action, static_cast<int>(rule.number),
                               static_cast<unsigned>(comparisons.size()), comparisons.data()));
}

}  // namespace

FilterProgram compile_filter(const std::vector<SyscallRule>& rules) {
  // Otherwise libseccomp probes the kernel, which installing the filter does anyway.
  constexpr unsigned kWithNotification = 6;
  check(seccomp_api_set(kWithNotification));
  const std::unique_ptr<void, decltype(&seccomp_release)> filter(seccomp_init(SCMP_ACT_ALLOW),
                                                                 seccomp_release);
  check(filter ? 0 : -ENOMEM);
  check(seccomp_attr_set(filter.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)));
  for (const SyscallRule& rule : rules) add_rule(filter.get(), rule);
  check(seccomp_syscall_priority(filter.get(), SYS_openat, 255));
  check(seccomp_syscall_priority(filter.get(), SYS_openat2, 254));

  const Fd exported(memfd_create("berm-filter", MFD_CLOEXEC));
  check(exported ? seccomp_export_bpf(filter.get(), exported.get()) : -errno);
  // libseccomp cannot speak of a range of numbers. The range also holds every x32 call.
  FilterProgram program = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, kLastAuditedSyscall, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
  };
  const size_t start = program.size();
  const off_t size = lseek(exported.get(), 0, SEEK_CUR);
  program.resize(start + size / sizeof(sock_filter));
  check(pread(exported.get(), &program[start], size, 0) == size ? 0 : -EIO);
  return program;
}

}  // namespace berm
