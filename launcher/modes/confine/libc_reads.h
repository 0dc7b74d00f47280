#pragma once

// glibc opens its locales, character sets and catalogues where no hook can add the pass: more than twenty
// files for each program under LANG=C.UTF-8. It does so by one instruction, whose place within its page is
// the same in every process.

#include "launcher/modes/confine/filter.h"

namespace berm {

// Has the filter treat a read that is made from that place as if it had the pass. Nothing changes if the
// instruction cannot be found. Another library may have one at the same place by chance, so this is only for
// runs in which no rule needs the broker to see reads.
void pass_libc_reads(FilterProgram& program);

}  // namespace berm
