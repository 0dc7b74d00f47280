#include "launcher/records/journal/touched.h"

namespace berm {
namespace {

constexpr size_t kMaxBytes = 12 << 20;

size_t cost_of(const std::string& path) { return path.size() + sizeof(Touch) + 96; }

}  // namespace

Touch TouchedPaths::find(const std::string& path, const Identity& identity) const {
  const auto found = paths_.find(path);
  if (found == paths_.end()) return {};
  const Touch& touch = found->second;
  return touch.identity == Identity() || touch.identity == identity ? touch : Touch();
}

Touch* TouchedPaths::at(const std::string& path) {
  const auto found = paths_.find(path);
  return found == paths_.end() ? nullptr : &found->second;
}

void TouchedPaths::set(const std::string& path, Touch touch, bool changed) {
  ++changes_;
  if (changed) touch.due = changes_;
  if (bytes_ >= kMaxBytes && changes_ >= next_forgetting_) forget_imprinted();
  const auto at = paths_.lower_bound(path);
  if (at != paths_.end() && at->first == path) {
    at->second = touch;
  } else if (bytes_ < kMaxBytes) {
    paths_.emplace_hint(at, path, touch);
    bytes_ += cost_of(path);
  } else {
    return;
  }
  if (changed && (due_.empty() || due_.back() != path)) due_.push_back(path);
}

// The journal has their imprints, and a path whose imprint is due needs the room more.
void TouchedPaths::forget_imprinted() {
  constexpr uint64_t kChangesBetween = 4096;
  next_forgetting_ = changes_ + kChangesBetween;
  std::erase_if(paths_, [&](const auto& each) {
    if (each.second.due == 0) bytes_ -= cost_of(each.first);
    return each.second.due == 0;
  });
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
  for (const auto& [suffix, touch] : branch) set(path + suffix, touch, touch.due != 0);
}

}  // namespace berm
