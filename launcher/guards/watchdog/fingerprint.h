#pragma once

#include <cstdint>
#include <optional>

#include "policy/engine/action.h"

namespace berm {

// A digest of a regular file's content. Nothing if it is over 1 MiB, which is no file that an agent edits by
// turns, or if another file has taken its name.
std::optional<uint64_t> fingerprint_of(const Target& file);

}  // namespace berm
