#include "launcher/records/journal/draft.h"

#include <cerrno>

#include "launcher/base/processes/relay.h"
#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

FileAt place_of(const Operation::End& end) {
  if (end.directory < 0) return {.name = std::string(end.path)};
  return {end.directory, std::string(name_of(end.path))};
}

FileAt beneath(const FileAt& place, const std::string& name) {
  return {place.directory, join_path(place.name, name)};
}

// Whether any further change must move the file's change time. File times come from a clock that ticks every
// few milliseconds, and some file systems store whole seconds.
bool has_settled(const FileState& state) {
  const uint64_t tick = state.changed_ns % kSecond == 0 ? 2 * kSecond : 20 * kMillisecond;
  return unix_time_ns() > state.changed_ns + tick;
}

// git writes each new object under such a name, links it to its own, and unlinks the first.
bool is_first_name_of_object(const Entry& entry) {
  return entry.step == Step::kDelete && entry.state.links > 1 && name_of(entry.path).starts_with("tmp_") &&
         name_of(parent_of(parent_of(entry.path))) == "objects";
}

}  // namespace

void Recorder::Draft::make() {
  const Operation::End& target = operation_.target;
  if (operation_.op == Op::kCreate) {
    note_parent(target);
    if (!copy_in()) add(Step::kCreate, target.path, {});
    return;
  }
  if (operation_.op == Op::kWrite && copy_in()) return;
  if (has_destination(operation_.op)) return make_two_ended();
  const FileAt place = place_of(target);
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

void Recorder::Draft::make_two_ended() {
  const Operation::End& from = operation_.target;
  const Operation::End& to = operation_.destination;
  const FileAt from_place = place_of(from);
  const FileAt to_place = place_of(to);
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
    if (op == Op::kLink) note_linked_copy();
  } else if (op == Op::kLink && from.recorded) {
    // Writes through the new name will not be seen.
    if (!moving.is_file()) return;
    preserve(Step::kWrite, from.path, from_place, moving, false);
    steps.back().touch.unwatched = true;
  } else if (from.recorded) {
    leave(std::string(from.path), from_place, moving);
    if (op == Op::kExchange) arrive(from.path, to.path, to_place, replaced);
  } else {
    if (op == Op::kExchange) leave(std::string(to.path), to_place, replaced);
    arrive(to.path, from.path, from_place, moving);
  }
}

// What moves into scratch lives on unwatched, so to the journal it is deleted.
void Recorder::Draft::leave(const std::string& path, const FileAt& place, const FileState& state) {
  for (const DirectoryEntry& child : children(place, state)) {
    leave(join_path(path, child.name), beneath(place, child.name), look(beneath(place, child.name)));
  }
  if (!state.exists()) return;
  preserve(Step::kDelete, path, place, state, false);
  const std::lock_guard lock(recorder_.mutex_);
  recorder_.departed_.insert(state.identity);
}

// What the run made in scratch is new to the journal. What was there before may be the only copy, so the
// journal has where it came from.
void Recorder::Draft::arrive(std::string_view path, std::string_view origin, const FileAt& source,
                             const FileState& state) {
  const size_t before = steps.size();
  if (arrive_new(std::string(path), source, state, true)) {
    if (operation_.op == Op::kRename) steps[before].entry.destination = origin;
    return;
  }
  steps.resize(before);
  add(Step::kArrive, path, state).entry.destination = origin;
}

// False as soon as something is not new.
bool Recorder::Draft::arrive_new(const std::string& path, const FileAt& source, const FileState& state,
                                 bool is_top) {
  if (is_from_before(state)) return false;
  add(Step::kCreate, path, state).touch.unwatched = !is_top;
  for (const DirectoryEntry& child : children(source, state)) {
    const FileAt place = beneath(source, child.name);
    if (!arrive_new(join_path(path, child.name), place, look(place), false)) return false;
  }
  return true;
}

// Where in scratch the original is, if `path` is part of a move that has become a copy; else "".
std::string Recorder::Draft::origin_of_copy(std::string_view path) {
  const std::lock_guard lock(recorder_.mutex_);
  for (Crossing& crossing : recorder_.crossings_) {
    if (crossing.command != operation_.command || !is_within(path, crossing.path)) continue;
    const bool is_due =
        path == crossing.path ? !std::exchange(crossing.begun, true) : operation_.op != Op::kWrite;
    return is_due ? crossing.origin + std::string(path.substr(crossing.path.size())) : "";
  }
  return "";
}

// The original is about to be deleted unseen. Returns whether there is one.
bool Recorder::Draft::copy_in() {
  const Operation::End& target = operation_.target;
  const std::string origin = origin_of_copy(target.path);
  FileState original = origin.empty() ? FileState() : observe({.name = origin}).value_or(FileState());
  if (!original.exists()) return false;
  const bool is_old = is_from_before(original);
  if (operation_.op == Op::kWrite) {
    if (!is_old) return false;
    preserve(Step::kDelete, target.path, place_of(target), look(place_of(target)), false);
  }
  if (is_old) original.attributes = read_attributes({.name = origin});
  add(is_old ? Step::kCopy : Step::kCreate, target.path, is_old ? original : FileState()).entry.destination =
      origin;
  return true;
}

// `mv` copies a file with several names once, and links the rest.
void Recorder::Draft::note_linked_copy() {
  const std::string path = steps.back().entry.destination;
  const std::string origin = origin_of_copy(path);
  const FileState original = origin.empty() ? FileState() : observe({.name = origin}).value_or(FileState());
  if (is_from_before(original)) add(Step::kCopy, path, original).entry.destination = origin;
}

bool Recorder::Draft::is_from_before(const FileState& state) {
  const uint64_t made_ns = state.identity.born_ns != 0 ? state.identity.born_ns : state.changed_ns;
  const std::lock_guard lock(recorder_.mutex_);
  return state.exists() && made_ns < recorder_.started_ns_ && !recorder_.departed_.contains(state.identity);
}

std::vector<DirectoryEntry> Recorder::Draft::children(const FileAt& place, const FileState& state) {
  if (!state.is_directory() || is_hopeless()) return {};
  Relay::about_to_block();
  auto entries = list_directory(place.name, place.directory);
  if (!entries) fail("cannot list a directory that would move");
  return std::move(entries).value_or(std::vector<DirectoryEntry>());
}

FileState Recorder::Draft::look(const FileAt& place) {
  auto state = observe(place);
  if (!state) fail("cannot look at it");
  return std::move(state).value_or(FileState());
}

void Recorder::Draft::fail(const std::string& what) {
  if (!failure) failure = {errno, what + ": " + error_text(errno)};
}

Recorder::Planned& Recorder::Draft::add(Step step, std::string_view path, FileState state) {
  steps.push_back({.entry = {.step = step,
                             .change = step == Step::kDirectoryTime ? 0 : operation_.id,
                             .command = operation_.command,
                             .path = std::string(path),
                             .state = std::move(state),
                             .time_ns = unix_time_ns()}});
  return steps.back();
}

void Recorder::Draft::note_parent(const Operation::End& end) {
  const std::string_view parent = parent_of(end.path);
  if (!recorder_.is_new_parent(parent)) return;
  auto state = observe(end.directory < 0 ? FileAt{.name = std::string(parent)} : FileAt{end.directory, ""});
  if (state && state->is_directory()) add(Step::kDirectoryTime, parent, std::move(*state));
}

void Recorder::Draft::preserve(Step step, std::string_view path, const FileAt& place, FileState state,
                               bool unlinked) {
  Planned& planned = add(step, path, std::move(state));
  Entry& entry = planned.entry;
  Touch& touch = planned.touch;
  {
    const std::lock_guard lock(recorder_.mutex_);
    touch = recorder_.touched_.find(entry.path, entry.state.identity);
  }
  // What somebody else has written since is kept like a file from before the run.
  if (touch.due == 0 &&
      (touch.left_size != entry.state.size || touch.left_modified_ns != entry.state.modified_ns))
    touch = {.version = touch.version, .copied_change_time = touch.rewritten ? 0 : touch.copied_change_time};
  touch.identity = entry.state.identity;
  touch.overwritable |= step == Step::kWrite && !operation_.appends;
  const bool spared =
      entry.state.size == 0 || (touch.command != 0 && touch.command == operation_.command) ||
      (touch.no_attributes && touch.author == operation_.command && is_first_name_of_object(entry));
  // Short-lived files are the commonest by far, and not worth a system call.
  const bool short_lived = spared && touch.no_attributes && step == Step::kDelete && entry.state.is_file();
  entry.state.attributes =
      short_lived ? Attributes() : read_attributes(place, [&] { return may_unlock(entry); });
  if (step == Step::kMetadata || !entry.state.is_file() || spared || is_hopeless()) return;
  if (touch.copied_change_time != 0 && touch.copied_change_time == entry.state.changed_ns &&
      touch.version.size == entry.state.size && recorder_.store_.holds(touch.version)) {
    entry.version = touch.version;
    return;
  }
  keep(entry, touch, place, unlinked);
}

// Lifting a mode is a change like any other: a kill must not leave it unrecorded.
bool Recorder::Draft::may_unlock(const Entry& entry) {
  std::string bytes;
  append_entry(bytes, {.step = Step::kMetadata,
                       .command = entry.command,
                       .path = entry.path,
                       .state = entry.state,
                       .time_ns = entry.time_ns});
  return !recorder_.store_.append(bytes);
}

// A descriptor for appending can still be truncated unseen. So a file from before the run is copied all the
// same, unless it is so large that the copy would be the greater harm.
bool Recorder::Draft::needs_only_length(const Entry& entry, const Touch& touch) const {
  const uint64_t largest_copied = touch.rewritten ? 64 << 10 : 16 << 20;
  return entry.step == Step::kWrite && !touch.overwritable && entry.state.links == 1 &&
         entry.state.size > largest_copied;
}

void Recorder::Draft::keep(Entry& entry, Touch& touch, const FileAt& place, bool unlinked) {
  const Fd file = open_file(place, O_RDONLY, [&] { return may_unlock(entry); });
  if (!file && errno == ENOENT) return;  // another process got there first, and its record has the file
  if (!file) return fail("cannot read it");
  if (needs_only_length(entry, touch)) {
    entry.version = {.form = Version::Form::kLength, .size = entry.state.size};
    if (touch.rewritten || std::exchange(touch.measured, true)) return;
    Relay::about_to_block();
    entry.version.digest = digest_of(Extent{file.get(), 0, entry.state.size});
    return;
  }
  const bool settled = has_settled(entry.state);
  const bool expendable = operation_.expendable.value_or(touch.rewritten);
  if (auto problem = recorder_.store_.keep(
          {file.get(), entry.state, expendable, unlinked, operation_.gave_up}, entry.version)) {
    if (!failure) failure = std::move(problem);
    return;
  }
  touch.version = entry.version;
  const bool copied =
      entry.version.form == Version::Form::kPacked || entry.version.form == Version::Form::kCopied;
  touch.copied_change_time = settled && copied ? entry.state.changed_ns : 0;
}

}  // namespace berm
