#include "launcher/modes/confine/libc_reads.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/syscall.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "policy/engine/pass.h"

namespace berm {
namespace {

// The address that seccomp reports for those opens in this process, or 0.
uint64_t address_of_libc_opens() {
#if defined(__x86_64__)
  constexpr std::string_view kSystemCall = "\x0f\x05";
#else
  constexpr std::string_view kSystemCall("\x01\x00\x00\xd4", 4);
#endif
  constexpr size_t kSearched = 256;
  const auto* const code =
      static_cast<const char*>(dlvsym(RTLD_DEFAULT, "__open64_nocancel", "GLIBC_PRIVATE"));
  if (code == nullptr) return 0;
  const size_t at = std::string_view(code, kSearched).find(kSystemCall);
  return at == std::string_view::npos ? 0 : reinterpret_cast<uint64_t>(code + at + kSystemCall.size());
}

// Of 32 bits of the call's description.
struct WordTest {
  uint32_t offset;
  uint32_t value;
  uint32_t mask = UINT32_MAX;
  uint16_t comparison = BPF_JEQ;
  bool is_negated = false;
};

}  // namespace

void pass_libc_reads(FilterProgram& program) {
  const uint64_t address = address_of_libc_opens();
  if (address == 0) return;
  static_assert(std::endian::native == std::endian::little);
  constexpr uint32_t kWithinPage = 0xfff;
  // The kernel puts a program's own code, such as Go's or Bun's, no higher than about two thirds of the way
  // up the address space, and libraries near the top, beneath the stack.
  const uint64_t top = std::bit_ceil(reinterpret_cast<uint64_t>(__builtin_frame_address(0)));
  const uint64_t above_programs = top / 16 * 13;
  const WordTest tests[] = {
      {offsetof(seccomp_data, nr), SYS_openat},
      {offsetof(seccomp_data, arch), seccomp_arch_native()},
      {offsetof(seccomp_data, instruction_pointer), static_cast<uint32_t>(address), kWithinPage},
      {offsetof(seccomp_data, instruction_pointer) + 4, static_cast<uint32_t>(above_programs >> 32),
       UINT32_MAX, BPF_JGE},
      // musl always adds O_LARGEFILE.
      {offsetof(seccomp_data, args[2]), O_RDONLY, ~uint32_t{O_CLOEXEC}},
      {offsetof(seccomp_data, args[5]), static_cast<uint32_t>(kAskBroker), UINT32_MAX, BPF_JEQ, true}};
  // Built from its end, since a test that fails jumps over all that follows it.
  FilterProgram lead = {BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  for (size_t index = std::size(tests); index-- > 0;) {
    const WordTest& test = tests[index];
    const auto rest = static_cast<uint8_t>(lead.size());
    lead.insert(
        lead.begin(),
        {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, test.offset), BPF_STMT(BPF_ALU | BPF_AND | BPF_K, test.mask),
         BPF_JUMP(BPF_JMP | test.comparison | BPF_K, test.value & test.mask,
                  test.is_negated ? rest : uint8_t{0}, test.is_negated ? uint8_t{0} : rest)});
  }
  program.insert(program.begin(), lead.begin(), lead.end());
}

}  // namespace berm
