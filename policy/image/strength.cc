#include "policy/image/strength.h"

#include "policy/engine/matcher.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// Whether Landlock may let a program write to an ancestor of the path.
bool beneath_scratch_root(const Image& image, std::string_view path) {
  Cursor cursor(image);
  for (const std::string& name : split(path, '/')) {
    if (cursor.match().path_class == PathClass::kScratch && !cursor.has(kNodeStricterBelow)) return true;
    if (!name.empty()) cursor.descend(name);
  }
  return false;
}

}  // namespace

const char* name_for(Strength strength) {
  constexpr const char* kNames[] = {"advisory", "checked", "sealed"};
  return kNames[static_cast<size_t>(strength)];
}

bool spans_directories(const PathRule& rule) {
  std::vector<std::string> names = split(rule.glob, '/');
  while (!names.empty() && names.back() == "**") names.pop_back();
  for (const std::string& name : names) {
    if (name == "**") return true;
  }
  return false;
}

bool landlock_hides(const Policy& policy, const PathRule& rule) {
  if (rule.path_class != PathClass::kDeny || spans_directories(rule)) return false;
  return !is_within(rule.base, policy.workspace);
}

Strength path_strength(const Policy& policy, const Image& image, std::string_view path, bool reading) {
  if (policy.mode == Mode::kPreload) return Strength::kAdvisory;
  const Match match = match_path(image, path);
  if (match.path_class == PathClass::kScratch) return Strength::kSealed;
  if (reading && match.path_class != PathClass::kDeny) return Strength::kSealed;
  if (beneath_scratch_root(image, path)) return Strength::kChecked;
  if (!reading || match.rule == kNoRule || policy.filesystem.seal_reads) return Strength::kSealed;
  const bool hidden = landlock_hides(policy, policy.filesystem.rules[match.rule]);
  return hidden && !is_within(path, policy.workspace) ? Strength::kSealed : Strength::kChecked;
}

}  // namespace berm
