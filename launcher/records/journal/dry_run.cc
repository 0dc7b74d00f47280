#include "launcher/records/journal/dry_run.h"

#include "policy/support/error.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

bool stays_scratch(const PathRule& rule, const Policy& policy) {
  if (rule.origin.file == "berm") return true;
  if (is_within(rule.base, policy.workspace)) return false;
  const bool is_device = is_within(rule.base, "/dev") && !is_within(rule.base, "/dev/shm");
  return is_device || is_within(rule.base, "/proc") || rule.origin.file == "preset " + policy.agent;
}

}  // namespace

void narrow_for_dry_run(Policy& policy) {
  if (!policy.undo.enabled)
    throw Error("--dry-run restores from the undo journal, and undo.enabled is false");
  for (PathRule& rule : policy.filesystem.rules) {
    if (rule.path_class == PathClass::kScratch && !stays_scratch(rule, policy))
      rule.path_class = PathClass::kUncounted;
  }
  policy.filesystem.spares_tool_directories = false;
  policy.network.only.emplace();
  policy.network.sockets.clear();
  policy.network.dry_run = true;
}

}  // namespace berm
