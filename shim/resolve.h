#pragma once

#include "policy/engine/action.h"
#include "policy/engine/file_call.h"
#include "shim/memory.h"

namespace berm::shim {

// Whether a pointer is plainly no string, so that only the kernel should look at it.
inline bool is_wild(uint64_t address) { return address < 4096 || address >= uint64_t{1} << 56; }

// Whether a path has ".." among its names.
bool climbs(std::string_view path);

// Finds the real path that an argument names, and what is there, as the kernel would. Nothing is cached: a
// working directory or descriptor is looked up afresh. `target.path` points into `buffer`, of PATH_MAX bytes.
long resolve(const PathArgument& argument, const PathSpace& space, char* buffer, Target& target,
             PathEnding& ending);

}  // namespace berm::shim
