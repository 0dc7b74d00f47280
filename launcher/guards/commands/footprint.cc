#include "launcher/guards/commands/footprint.h"

#include <algorithm>

#include "policy/engine/limits.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

uint64_t levels_of(std::string_view directory) {
  return directory == "/" ? 0 : std::count(directory.begin(), directory.end(), '/');
}

// In a lenient place, new files are free.
bool costs(const Target& end) {
  return end.match.path_class == PathClass::kGuarded || (is_counted(end.match.path_class) && end.exists());
}

// Directories are free, but a renamed one counts like a file.
bool changes_a_file(const Action& action) {
  const FileKind kind = action.op == Op::kCreate ? action.makes : action.target.kind;
  return kind != FileKind::kDirectory || has_destination(action.op);
}

Spread spread_of(const Action& action) {
  Spread spread;
  if (action.exempt || !changes_a_file(action)) return spread;
  if (costs(action.target) && action.op != Op::kLink) spread.add(action.target.path);
  if (has_destination(action.op) && costs(action.destination)) spread.add(action.destination.path);
  return spread;
}

}  // namespace

void Spread::add(std::string_view file) { widen(parent_of(file), levels_of(parent_of(file))); }

void Spread::add(const Spread& other) {
  if (!other.parent_.empty()) widen(other.parent_, other.deepest_);
}

uint64_t Spread::depth() const { return deepest_ - levels_of(parent_); }

void Spread::widen(std::string_view directory, uint64_t levels) {
  if (parent_.empty()) parent_ = directory;
  while (!parent_.empty() && !is_within(directory, parent_)) parent_.resize(parent_of(parent_).size());
  deepest_ = std::max(deepest_, levels);
}

Footprint::Reach Footprint::reserve(uint64_t change, const Action& action, uint64_t max_depth,
                                    uint16_t epoch) {
  Reach reach;
  Spread own;
  if (max_depth != kUnlimited) {
    if (epoch != epoch_) spread_ = {};
    epoch_ = epoch;
    reach.spread = spread_;
    for (const Pending& pending : pending_) reach.spread.add(pending.spread);
    const uint64_t before = reach.spread.depth();
    own = spread_of(action);
    reach.spread.add(own);
    reach.allowed = reach.spread.depth() <= std::max(max_depth, before);
  }
  if (reach.allowed) {
    pending_.push_back({change, std::move(own), action, std::string(action.target.path),
                        std::string(action.destination.path)});
  }
  return reach;
}

void Footprint::settle(uint64_t change, const Action& action, bool happened) {
  std::erase_if(pending_, [change](const Pending& pending) { return pending.change == change; });
  if (!happened) return;
  spread_.add(spread_of(action));
  files_.add(action);
}

uint64_t Footprint::files() const {
  if (pending_.empty()) return files_.count();
  ChangedFiles files = files_;
  for (const Pending& pending : pending_) {
    Action action = pending.action;
    action.target.path = pending.target;
    action.destination.path = pending.destination;
    files.add(action);
  }
  return files.count();
}

}  // namespace berm
