#pragma once

#include <linux/filter.h>

#include <vector>

#include "launcher/modes/confine/syscall_table.h"

namespace berm {

using FilterProgram = std::vector<sock_filter>;

// Throws Error.
FilterProgram compile_filter(const std::vector<SyscallRule>& rules);

// The filter for syscall_rules(options), as it was compiled when berm was built.
FilterProgram prebuilt_filter(const FilterOptions& options);

// Installs the filter on the calling thread, which must have no_new_privs set. Returns the listener, or -1
// with errno set.
int install_filter(const FilterProgram& program);

// From Linux 6.6, has caller and broker hand one processor back and forth, in place of waking another.
bool wake_synchronously(int listener);

}  // namespace berm
