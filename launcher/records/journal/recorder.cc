#include "launcher/records/journal/recorder.h"

#include <cerrno>
#include <chrono>

#include "launcher/base/processes/relay.h"
#include "launcher/records/journal/seal.h"
#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

Place place_of(const Operation::End& end) {
  if (end.directory < 0) return {.name = std::string(end.path)};
  return {end.directory, std::string(name_of(end.path))};
}

Place beneath(const Place& place, const std::string& name) {
  return {place.directory, join_path(place.name, name)};
}

// Whether any further change must move the file's change time. File times come from a clock that ticks every
// few milliseconds, and some file systems store whole seconds.
bool has_settled(const FileState& state) {
  const uint64_t tick = state.changed_ns % kSecond == 0 ? 2 * kSecond : 20 * kMillisecond;
  return unix_time_ns() > state.changed_ns + tick;
}

}  // namespace

struct Recorder::Planned {
  Entry entry;
  Touch touch;
  // What is remembered of the names that the step takes away. It is set aside until the outcome is known, so
  // that an outcome which never comes leaves nothing untrue behind.
  TouchedPaths::Branch from_path;
  TouchedPaths::Branch from_destination;
};

struct Recorder::Pending {
  std::vector<Planned> steps;
};

// Turns one operation into steps, keeping versions as it goes.
class Recorder::Draft {
 public:
  Draft(Recorder& recorder, const Operation& operation) : recorder_(recorder), operation_(operation) {}

  std::vector<Planned> steps;
  std::optional<KeepFailure> failure;

  void make() {
    const Operation::End& target = operation_.target;
    if (operation_.op == Op::kCreate) {
      note_parent(target);
      add(Step::kCreate, target.path, {});
      return;
    }
    if (has_destination(operation_.op)) return make_two_ended();
    const Place place = place_of(target);
    FileState state = look(place);
    if (operation_.op == Op::kDelete) {
      note_parent(target);
      if (state.exists()) preserve(Step::kDelete, target.path, place, std::move(state), true);
    } else if (operation_.op == Op::kMetadata) {
      if (state.exists()) preserve(Step::kMetadata, target.path, place, std::move(state), false);
    } else if (state.is_file()) {
      preserve(Step::kWrite, target.path, place, std::move(state), false);
    } else if (!state.exists() && !failure) {
      add(Step::kCreate, target.path, {});  // it went just now, and the open may make it anew
    }
  }

 private:
  void make_two_ended() {
    const Operation::End& from = operation_.target;
    const Operation::End& to = operation_.destination;
    const Place from_place = place_of(from);
    const Place to_place = place_of(to);
    const Op op = operation_.op;
    const FileState moving = op == Op::kLink && !from.recorded ? FileState() : look(from_place);
    const FileState replaced = look(to_place);
    // The kernel leaves two names of one file as they are, and links only to a free name.
    if (replaced.exists() && (op == Op::kLink || replaced.identity == moving.identity)) return;
    if (op != Op::kLink && !from.recorded && !moving.exists()) return;
    if (from.recorded && op != Op::kLink) note_parent(from);
    if (to.recorded) note_parent(to);

    if (op == Op::kRename && to.recorded && replaced.exists()) {
      preserve(Step::kDelete, to.path, to_place, replaced, true);
    }
    if (from.recorded && to.recorded) {
      const Step step = op == Op::kRename ? Step::kRename : op == Op::kLink ? Step::kLink : Step::kExchange;
      add(step, from.path, moving).entry.destination = to.path;
    } else if (op == Op::kLink && from.recorded) {
      // Writes through the new name will not be seen.
      if (moving.is_file()) preserve(Step::kWrite, from.path, from_place, moving, false);
    } else if (from.recorded) {
      leave(std::string(from.path), from_place, moving);
      if (op == Op::kExchange) arrive(std::string(from.path), to_place, replaced);
    } else {
      if (op == Op::kExchange) leave(std::string(to.path), to_place, replaced);
      arrive(std::string(to.path), from_place, moving);
    }
  }

  // What moves into scratch lives on unwatched, so to the journal it is deleted.
  void leave(const std::string& path, const Place& place, const FileState& state) {
    for (const DirectoryEntry& child : children(place, state)) {
      leave(join_path(path, child.name), beneath(place, child.name), look(beneath(place, child.name)));
    }
    if (state.exists()) preserve(Step::kDelete, path, place, state, false);
  }

  void arrive(const std::string& path, const Place& source, const FileState& state) {
    add(Step::kCreate, path, state);
    for (const DirectoryEntry& child : children(source, state)) {
      arrive(join_path(path, child.name), beneath(source, child.name), look(beneath(source, child.name)));
    }
  }

  std::vector<DirectoryEntry> children(const Place& place, const FileState& state) {
    if (!state.is_directory() || is_hopeless()) return {};
    Relay::about_to_block();
    auto entries = list_directory(place.name, place.directory);
    if (!entries) fail("cannot list a directory that would move");
    return std::move(entries).value_or(std::vector<DirectoryEntry>());
  }

  FileState look(const Place& place) {
    auto state = observe(place);
    if (!state) fail("cannot look at it");
    return std::move(state).value_or(FileState());
  }

  void fail(const std::string& what) {
    if (!failure) failure = {errno, what + ": " + error_text(errno)};
  }

  bool is_hopeless() const { return failure && !operation_.regardless; }

  Planned& add(Step step, std::string_view path, FileState state) {
    steps.push_back({.entry = {.step = step,
                               .change = step == Step::kDirectoryTime ? 0 : operation_.id,
                               .command = operation_.command,
                               .path = std::string(path),
                               .state = std::move(state)}});
    return steps.back();
  }

  void note_parent(const Operation::End& end) {
    const std::string_view parent = parent_of(end.path);
    if (!recorder_.is_new_parent(parent)) return;
    auto state = observe(end.directory < 0 ? Place{.name = std::string(parent)} : Place{end.directory, ""});
    if (state && state->is_directory()) add(Step::kDirectoryTime, parent, std::move(*state));
  }

  void preserve(Step step, std::string_view path, const Place& place, FileState state, bool unlinked) {
    Planned& planned = add(step, path, std::move(state));
    Entry& entry = planned.entry;
    Touch& touch = planned.touch;
    {
      const std::lock_guard lock(recorder_.mutex_);
      touch = recorder_.touched_.find(entry.path, entry.state.identity);
    }
    touch.identity = entry.state.identity;
    const bool spared = entry.state.size == 0 || (touch.command != 0 && touch.command == operation_.command);
    // Short-lived files are the commonest by far, and not worth a system call.
    const bool short_lived = spared && touch.no_attributes && step == Step::kDelete && entry.state.is_file();
    entry.state.attributes =
        short_lived ? Attributes() : read_attributes(place, [&] { return may_unlock(entry); });
    if (step == Step::kMetadata || !entry.state.is_file() || spared || is_hopeless()) return;
    if (touch.copied_change_time != 0 && touch.copied_change_time == entry.state.changed_ns &&
        touch.version.size == entry.state.size &&
        recorder_.store_.holds(touch.version, touch.version_is_first)) {
      entry.version = touch.version;
      return;
    }
    keep(entry, touch, place, unlinked);
  }

  // Lifting a mode is a change like any other: a kill must not leave it unrecorded.
  bool may_unlock(const Entry& entry) {
    std::string bytes;
    append_entry(
        bytes, {.step = Step::kMetadata, .command = entry.command, .path = entry.path, .state = entry.state});
    return !recorder_.store_.append(bytes);
  }

  void keep(Entry& entry, Touch& touch, const Place& place, bool unlinked) {
    const Fd file = open_file(place, O_RDONLY, [&] { return may_unlock(entry); });
    if (!file && errno == ENOENT) return;  // another process got there first, and its record has the file
    if (!file) return fail("cannot read it");
    const bool settled = has_settled(entry.state);
    const Store::Request request{file.get(), entry.state, !touch.rewritten, unlinked, operation_.gave_up};
    if (auto problem = recorder_.store_.keep(request, entry.version)) {
      if (!failure) failure = std::move(problem);
      return;
    }
    touch.version = entry.version;
    touch.version_is_first = request.first;
    touch.copied_change_time =
        settled && entry.version.form != Version::Form::kLinked ? entry.state.changed_ns : 0;
  }

  Recorder& recorder_;
  const Operation& operation_;
};

Recorder::Recorder(const std::string& run_directory, StoreOptions options) : store_(run_directory, options) {}

Recorder::~Recorder() { stop_beating(); }

bool Recorder::is_new_parent(std::string_view directory) {
  constexpr size_t kMaxParents = 32768;
  const std::lock_guard lock(mutex_);
  if (parents_.size() >= kMaxParents) parents_.clear();
  return parents_.insert(std::hash<std::string_view>()(directory)).second;
}

std::optional<KeepFailure> Recorder::record(const Operation& operation) {
  Draft draft(*this, operation);
  draft.make();
  if (draft.steps.empty()) return draft.failure;
  bool written = false;
  if (!draft.failure || operation.regardless) {
    std::string bytes;
    bytes.reserve(256);
    for (const Planned& planned : draft.steps) append_entry(bytes, planned.entry);
    auto failure = store_.append(bytes);
    written = !failure;
    if (!draft.failure) draft.failure = std::move(failure);
  }

  const std::lock_guard lock(mutex_);
  if (!written) {
    parents_.clear();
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
  pending_[operation.id] = std::make_unique<Pending>(Pending{std::move(draft.steps)});
  if (!heart_.joinable() && !stopped_) heart_ = std::thread([this] { beat(); });
  return draft.failure;
}

void Recorder::finish(uint64_t id, uint64_t seq, int error) {
  const std::lock_guard lock(mutex_);
  const auto pending = pending_.extract(id);
  if (!pending) return;
  store_.append_later(
      {.step = Step::kOutcome, .change = id, .seq = seq, .error = static_cast<uint64_t>(error)});
  for (const Planned& planned : pending.mapped()->steps) settle(planned, error == 0);
}

void Recorder::settle(const Planned& planned, bool happened) {
  const Entry& entry = planned.entry;
  Touch touch = planned.touch;
  if (!happened) {
    touched_.put(entry.path, planned.from_path);
    touched_.put(entry.destination, planned.from_destination);
    if (entry.version.form == Version::Form::kLinked) {
      store_.unlink_version(entry.version, touch.version_is_first);
    } else if (entry.version.form != Version::Form::kNone) {
      // A program that tries again should not cost another copy.
      touch.command = 0;
      touched_.set(entry.path, touch);
    }
    return;
  }
  switch (entry.step) {
    case Step::kCreate: {
      const bool fresh = !entry.state.exists();
      touched_.set(entry.path,
                   {.rewritten = true, .no_attributes = fresh, .command = fresh ? entry.command : 0});
      break;
    }
    case Step::kWrite:
      touch.rewritten = true;
      touch.command = entry.command;
      touched_.set(entry.path, touch);
      break;
    case Step::kMetadata:
      touch.no_attributes = false;
      touched_.set(entry.path, touch);
      break;
    case Step::kExchange:
      touched_.set(entry.path, {});
      touched_.put(entry.path, planned.from_destination);
      [[fallthrough]];
    case Step::kRename:
    case Step::kLink:
      touched_.set(entry.destination, {});
      touched_.put(entry.destination, planned.from_path);
      break;
    default:
      break;
  }
}

// If berm is killed there are no seals, and the journal's time is all that tells the run's own writes through
// open descriptors from later edits.
void Recorder::beat() {
  std::unique_lock lock(mutex_);
  while (!stopping_.wait_for(lock, std::chrono::seconds(1), [&] { return stopped_; })) {
    lock.unlock();
    store_.touch();
    lock.lock();
  }
}

void Recorder::stop_beating() {
  {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
  }
  stopping_.notify_all();
  if (heart_.joinable()) heart_.join();
}

bool Recorder::close() {
  stop_beating();
  if (!store_.has_journal()) return false;
  // A kept file that still has its other name shows that the change was never made.
  std::vector<uint64_t> abandoned;
  for (const auto& [id, pending] : pending_) {
    for (const Planned& planned : pending->steps) {
      const Version& version = planned.entry.version;
      if (version.form == Version::Form::kLinked && store_.is_shared(version)) abandoned.push_back(id);
    }
  }
  for (const uint64_t id : abandoned) finish(id, 0, ECANCELED);

  constexpr size_t kBatch = 256 << 10;
  Sealer sealer;
  std::string bytes;
  for (const auto& [path, touch] : touched_.all()) {
    sealer.seal(path, bytes);
    if (bytes.size() >= kBatch) store_.append(std::exchange(bytes, {}));
  }
  append_entry(bytes, {.step = Step::kEnd, .time_ns = store_.touch()});
  store_.append(bytes);
  return true;
}

}  // namespace berm
