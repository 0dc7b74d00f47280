#pragma once

// How strongly a path rule holds. docs/security.md defines the three words.

#include <cstdint>
#include <string_view>

#include "policy/engine/image.h"
#include "policy/model/policy.h"

namespace berm {

enum class Strength : uint8_t { kAdvisory, kChecked, kSealed };

const char* name_for(Strength strength);

// Whether a rule has a `**` before its last name.
bool spans_directories(const PathRule& rule);

// Whether this is a deny rule that Landlock can hold by granting the siblings along the way to it.
bool landlock_hides(const Policy& policy, const PathRule& rule);

// The strength of the policy's verdict on reading, or else on changing, a real path.
Strength path_strength(const Policy& policy, const Image& image, std::string_view path, bool reading);

}  // namespace berm
