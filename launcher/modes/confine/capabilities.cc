#include "launcher/modes/confine/capabilities.h"

#include <sys/syscall.h>
#include <unistd.h>

namespace berm {

Capabilities Capabilities::get() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  __user_cap_data_struct halves[2] = {};
  syscall(SYS_capget, &header, halves);
  const auto joined = [&](uint32_t __user_cap_data_struct::*set) {
    return uint64_t{halves[1].*set} << 32 | halves[0].*set;
  };
  return {joined(&__user_cap_data_struct::effective), joined(&__user_cap_data_struct::permitted),
          joined(&__user_cap_data_struct::inheritable)};
}

bool Capabilities::set() const {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  const auto half = [this](int shift) {
    return __user_cap_data_struct{static_cast<uint32_t>(effective >> shift),
                                  static_cast<uint32_t>(permitted >> shift),
                                  static_cast<uint32_t>(inheritable >> shift)};
  };
  const __user_cap_data_struct halves[2] = {half(0), half(32)};
  return syscall(SYS_capset, &header, halves) == 0;
}

}  // namespace berm
