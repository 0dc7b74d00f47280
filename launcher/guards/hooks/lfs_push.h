#pragma once

#include <optional>

#include "launcher/gate/request.h"
#include "policy/engine/image.h"

namespace berm {

// git-lfs uploads from a pre-push hook, and carries on if it cannot install one. Where hooks are read-only, a
// push would then succeed with pointers to content that the remote never gets.
std::optional<Refusal> review_lfs_push(const Exec& exec, const Image& image);

}  // namespace berm
