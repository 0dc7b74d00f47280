#include "launcher/records/journal/touched.h"

namespace berm {
namespace {

constexpr size_t kMaxBytes = 10 << 20;

size_t cost_of(const std::string& path) { return path.size() + sizeof(Touch) + 96; }

}  // namespace

Touch TouchedPaths::find(const std::string& path, const Identity& identity) const {
  const auto found = paths_.find(path);
  if (found == paths_.end()) return {};
  const Touch& touch = found->second;
  return touch.identity == Identity() || touch.identity == identity ? touch : Touch();
}

void TouchedPaths::set(const std::string& path, const Touch& touch) {
  const auto at = paths_.lower_bound(path);
  if (at != paths_.end() && at->first == path) {
    at->second = touch;
  } else if (bytes_ < kMaxBytes) {
    paths_.emplace_hint(at, path, touch);
    bytes_ += cost_of(path);
  }
}

TouchedPaths::Branch TouchedPaths::take(const std::string& path) {
  Branch branch;
  const auto move_out = [&](auto at) {
    branch.emplace_back(at->first.substr(path.size()), at->second);
    bytes_ -= cost_of(at->first);
    return paths_.erase(at);
  };
  auto at = paths_.lower_bound(path);
  if (at != paths_.end() && at->first == path) at = move_out(at);
  if (at == paths_.end() || !at->first.starts_with(path)) return branch;
  const std::string beneath = path + "/";
  for (at = paths_.lower_bound(beneath); at != paths_.end() && at->first.starts_with(beneath);)
    at = move_out(at);
  return branch;
}

void TouchedPaths::put(const std::string& path, const Branch& branch) {
  for (const auto& [suffix, touch] : branch) set(path + suffix, touch);
}

}  // namespace berm
