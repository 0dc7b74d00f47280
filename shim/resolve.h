#pragma once

#include "policy/engine/action.h"
#include "policy/engine/file_call.h"
#include "shim/memory.h"

namespace berm::shim {

// Whether reading a path at this address would fault, where the kernel answers EFAULT.
bool is_wild(uint64_t address);

// Whether a path has ".." among its names.
bool climbs(std::string_view path);

// Finds the real path that an argument names, and what is there, as the kernel would. Nothing is cached: a
// working directory or descriptor is looked up afresh. `target.path` points into `buffer`, of PATH_MAX bytes.
// In preload mode, a real path that does not fit is refused with a line.
long resolve(const PathArgument& argument, const PathSpace& space, char* buffer, Target& target,
             PathEnding& ending);

}  // namespace berm::shim
