#include "launcher/base/processes/footprint.h"

#include <algorithm>

#include "policy/engine/hash.h"
#include "policy/engine/limits.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

uint64_t levels_of(std::string_view directory) {
  return directory == "/" ? 0 : std::count(directory.begin(), directory.end(), '/');
}

bool is_guarded(const Target& target) { return target.match.path_class == PathClass::kGuarded; }

// Directories are free, but a renamed one counts like a file.
bool changes_a_file(const Action& action) {
  const FileKind kind = action.op == Op::kCreate ? action.makes : action.target.kind;
  return kind != FileKind::kDirectory || has_destination(action.op);
}

Span span_of(const Action& action) {
  Span span;
  if (action.exempt || !changes_a_file(action)) return span;
  if (is_guarded(action.target) && action.op != Op::kLink) span.add(action.target.path);
  if (has_destination(action.op) && is_guarded(action.destination)) span.add(action.destination.path);
  return span;
}

}  // namespace

void Span::add(std::string_view file) { widen(parent_of(file), levels_of(parent_of(file))); }

void Span::add(const Span& other) {
  if (!other.parent_.empty()) widen(other.parent_, other.deepest_);
}

uint64_t Span::depth() const { return deepest_ - levels_of(parent_); }

void Span::widen(std::string_view directory, uint64_t levels) {
  if (parent_.empty()) parent_ = directory;
  while (!parent_.empty() && !is_within(directory, parent_)) parent_.resize(parent_of(parent_).size());
  deepest_ = std::max(deepest_, levels);
}

Footprint::Touch::Touch(const Action& action)
    : op(action.op),
      touches(is_guarded(action.target) && op != Op::kLink && changes_a_file(action)),
      arrives(has_destination(op) && is_guarded(action.destination)),
      replaces(action.destination.exists()),
      target(hash_text(action.target.path, 0)),
      destination(arrives ? hash_text(action.destination.path, 0) : 0) {}

void Footprint::Touch::apply(Files& files) const {
  const auto known = files.find(target);
  const bool was_made = known != files.end() && known->second;
  if (op == Op::kRename ? was_made || arrives : op == Op::kDelete && was_made) {
    files.erase(target);
  } else if (touches) {
    files.emplace(target, op == Op::kCreate);
  }
  if (arrives) files.emplace(destination, !replaces && (was_made || op == Op::kLink));
}

Footprint::Reach Footprint::reserve(uint64_t change, const Action& action, uint64_t max_depth,
                                    uint16_t epoch) {
  if (max_depth == kUnlimited) {
    pending_.push_back({change, {}, Touch(action)});
    return {};
  }
  if (epoch != epoch_) span_ = {};
  epoch_ = epoch;
  Reach reach{.span = span_};
  for (const Pending& pending : pending_) reach.span.add(pending.span);
  const uint64_t before = reach.span.depth();
  Span own = span_of(action);
  reach.span.add(own);
  reach.allowed = reach.span.depth() <= std::max(max_depth, before);
  if (reach.allowed) pending_.push_back({change, std::move(own), Touch(action)});
  return reach;
}

void Footprint::settle(uint64_t change, const Action& action, bool happened) {
  std::erase_if(pending_, [change](const Pending& pending) { return pending.change == change; });
  if (!happened) return;
  span_.add(span_of(action));
  Touch(action).apply(files_);
}

uint64_t Footprint::files() const {
  if (pending_.empty()) return files_.size();
  Files files = files_;
  for (const Pending& pending : pending_) pending.touch.apply(files);
  return files.size();
}

}  // namespace berm
