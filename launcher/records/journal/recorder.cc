#include "launcher/records/journal/recorder.h"

#include "launcher/records/journal/draft.h"
#include "policy/support/clock.h"
#include "policy/support/paths.h"

namespace berm {

Recorder::Recorder(const std::string& run_directory, StoreOptions options)
    : store_(run_directory, options), started_ns_(unix_time_ns()), imprints_last_(options.of_undo) {}

Recorder::~Recorder() { stop_watching(); }

bool Recorder::is_new_parent(std::string_view directory) {
  constexpr size_t kMaxParents = 32768;
  const std::lock_guard lock(mutex_);
  if (parents_.size() >= kMaxParents) parents_.clear();
  return parents_.insert(std::hash<std::string_view>()(directory)).second;
}

std::optional<KeepFailure> Recorder::record(const Operation& operation) {
  {
    auto pending = std::make_unique<Pending>(
        Pending{std::string(operation.target.path), std::string(operation.destination.path)});
    const std::lock_guard lock(mutex_);
    ++operations_;
    pending_[operation.id] = std::move(pending);
  }
  Draft draft(*this, operation);
  draft.make();
  bool written = false;
  if (!draft.steps.empty() && (!draft.failure || operation.regardless)) {
    std::string bytes;
    bytes.reserve(256);
    for (const Planned& planned : draft.steps) append_entry(bytes, planned.entry);
    auto failure = store_.append(bytes);
    written = !failure;
    if (!draft.failure) draft.failure = std::move(failure);
  }

  const std::lock_guard lock(mutex_);
  if (!written) {
    pending_.erase(operation.id);
    if (!draft.steps.empty()) parents_.clear();
    for (const Planned& planned : draft.steps) settle(planned, false);
    return draft.failure;
  }
  for (Planned& planned : draft.steps) {
    const Entry& entry = planned.entry;
    const bool moves = entry.step == Step::kRename || entry.step == Step::kExchange;
    if (moves || entry.step == Step::kDelete) planned.from_path = touched_.take(entry.path);
    if (entry.step == Step::kExchange) planned.from_destination = touched_.take(entry.destination);
    if (moves && (entry.state.is_directory() || entry.step == Step::kExchange)) parents_.clear();
  }
  pending_[operation.id]->steps = std::move(draft.steps);
  if (!watcher_.joinable() && !stopped_) watcher_ = std::thread([this] { watch(); });
  return draft.failure;
}

void Recorder::finish(uint64_t id, uint64_t seq, int error) {
  const std::lock_guard lock(mutex_);
  const auto pending = pending_.extract(id);
  if (!pending) return;
  store_.append_later(
      {.step = Step::kOutcome, .change = id, .seq = seq, .error = static_cast<uint64_t>(error)});
  for (const Planned& planned : pending.mapped()->steps) settle(planned, error == 0);
  if (touched_.has_due() && std::exchange(idle_, false)) wake_.notify_one();
}

void Recorder::settle(const Planned& planned, bool happened) {
  const Entry& entry = planned.entry;
  const Version::Form form = entry.version.form;
  Touch touch = planned.touch;
  if (!happened) {
    touched_.put(entry.path, planned.from_path);
    touched_.put(entry.destination, planned.from_destination);
    if (form == Version::Form::kLinked) {
      store_.unlink_version(entry.version);
    } else if (form == Version::Form::kPacked || form == Version::Form::kCopied) {
      // A program that tries again should not cost another copy.
      touch.command = 0;
      if (touch.due == 0)
        std::tie(touch.left_size, touch.left_modified_ns) =
            std::pair(entry.state.size, entry.state.modified_ns);
      touched_.set(entry.path, touch, touch.due != 0);
    }
    return;
  }
  // `from` is what is remembered of the file that now has the name.
  const auto name = [&](const std::string& path, const TouchedPaths::Branch& from, const FileState& found) {
    touched_.put(path, from);
    const bool known = !from.empty() && from.front().first.empty();
    Touch moved = known ? from.front().second
                        : Touch{.overwritable = entry.step == Step::kArrive || entry.step == Step::kCopy};
    // Its imprint is about to be replaced by one that cannot tell whether others have written to it.
    if (known && moved.due == 0 &&
        (moved.identity != found.identity || moved.left_size != found.size ||
         moved.left_modified_ns != found.modified_ns))
      moved = {};
    moved.author = entry.command;
    touched_.set(path, moved, true);
  };
  touch.author = entry.command;
  switch (entry.step) {
    case Step::kCreate: {
      const bool fresh = !entry.state.exists();
      touch.rewritten = true;
      touch.no_attributes = fresh;
      touch.overwritable = true;
      touch.command = fresh ? entry.command : 0;
      return touched_.set(entry.path, touch, true);
    }
    case Step::kWrite:
      // A length is of use only with a version of what the file became.
      touch.rewritten |= form != Version::Form::kLength;
      touch.command = form == Version::Form::kLength ? 0 : entry.command;
      return touched_.set(entry.path, touch, true);
    case Step::kMetadata:
      touch.no_attributes = false;
      return touched_.set(entry.path, touch, true);
    case Step::kArrive:
    case Step::kCopy:
      if (!origins_.contains(std::string(parent_of(entry.destination))) || entry.state.is_directory())
        origins_.insert(entry.destination);
      return name(entry.path, {}, {});
    case Step::kExchange:
      name(entry.path, planned.from_destination, {});
      [[fallthrough]];
    case Step::kRename:
    case Step::kLink:
      return name(entry.destination, planned.from_path, entry.state);
    default:
      return;
  }
}

void Recorder::expect_copy(std::string_view origin, std::string_view path, uint64_t command) {
  constexpr size_t kMaxCrossings = 32;
  const std::lock_guard lock(mutex_);
  crossings_.push_front({std::string(origin), std::string(path), command});
  if (crossings_.size() > kMaxCrossings) crossings_.pop_back();
}

bool Recorder::note_gone(const Entry& entry) {
  {
    const std::lock_guard lock(mutex_);
    if (origins_.contains(entry.path)) return false;
  }
  std::string bytes;
  append_entry(bytes, entry);
  store_.append(bytes);
  return true;
}

}  // namespace berm
