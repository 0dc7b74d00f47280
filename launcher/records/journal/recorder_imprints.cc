// When a Recorder takes imprints.

#include <algorithm>
#include <chrono>

#include "launcher/records/journal/draft.h"
#include "policy/support/clock.h"
#include "policy/support/paths.h"

namespace berm {

// It also moves the journal's time every second. If berm is killed, that is all that tells the run's own
// writes through open descriptors from later edits.
void Recorder::watch() {
  constexpr uint64_t kLongestRest = 250 * kMillisecond;
  constexpr uint64_t kRestInBurst = 16 * kMillisecond;
  constexpr size_t kBacklog = 8192;
  uint64_t rest = kMillisecond;
  uint64_t patience = kSecond;
  uint64_t last_pass = 0;
  uint64_t last_beat = monotonic_ns();
  for (;;) {
    std::unique_lock lock(mutex_);
    idle_ = true;
    const bool fresh = wake_.wait_for(lock, std::chrono::nanoseconds(patience),
                                      [&] { return stopped_ || touched_.has_due(); });
    idle_ = false;
    // A file has only just been opened when its change ends.
    if (monotonic_ns() - last_pass > std::max(rest, kRestInBurst)) rest = kMillisecond;
    if (wake_.wait_for(lock, std::chrono::nanoseconds(fresh ? rest : 0), [&] { return stopped_; })) return;
    lock.unlock();

    const std::lock_guard pass(pass_mutex_);
    const uint64_t start = monotonic_ns();
    const size_t count = take_imprints();
    // A tenth of a processor is enough, unless the run is getting ahead. In a burst each waking disturbs it.
    const uint64_t shortest =
        start - last_pass < 2 * kRestInBurst ? std::min(2 * rest, kRestInBurst) : kMillisecond;
    last_pass = start;
    rest = count > kBacklog ? kMillisecond : std::clamp(9 * (monotonic_ns() - start), shortest, kLongestRest);
    patience = held_open_.empty() ? kSecond : fresh ? rest : std::min(2 * patience, kLongestRest);
    if (start - last_beat < kSecond) continue;
    last_beat = start;
    imprinter_ = {};
    store_.relieve_disk();
    store_.touch();
  }
}

void Recorder::stop_watching() {
  {
    const std::lock_guard lock(mutex_);
    stopped_ = true;
  }
  wake_.notify_all();
  if (watcher_.joinable()) watcher_.join();
}

// Call with `pass_mutex_` held. Returns how many were due.
size_t Recorder::take_imprints() {
  std::vector<std::string> paths;
  {
    const std::lock_guard lock(mutex_);
    paths = touched_.take_due();
  }
  for (std::string& path : std::exchange(held_open_, {})) paths.push_back(std::move(path));
  std::sort(paths.begin(), paths.end());
  paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
  for (std::string& path : paths) {
    if (!take_imprint(path, false)) held_open_.push_back(std::move(path));
  }
  store_.flush();
  return paths.size();
}

bool Recorder::is_changing(const std::string& path) const {
  return std::any_of(pending_.begin(), pending_.end(), [&](const auto& each) {
    const Pending& pending = *each.second;
    return is_within(path, pending.path) ||
           (!pending.destination.empty() && is_within(path, pending.destination));
  });
}

// False if it should be tried again. The file is read with no lock held, so the imprint counts only if no
// change to it began meanwhile; for a file with several names, no change at all.
bool Recorder::take_imprint(const std::string& path, bool is_last) {
  std::unique_lock lock(mutex_);
  const Touch* before = touched_.at(path);
  if (before == nullptr || before->due == 0 || ((before->unwatched || imprints_last_) && !is_last))
    return true;
  const uint64_t due = before->due;
  const uint64_t operations = pending_.empty() ? operations_ : 0;
  lock.unlock();

  auto state = observe({.name = path});
  if (!state) return true;
  const Fd file = state->is_file() ? open_file({.name = path}, O_RDONLY) : Fd();
  const bool has_other_names = state->is_leaf() && state->links > 1;
  const auto is_disturbed = [&] {
    return !is_last && (is_changing(path) || (has_other_names && operations != operations_));
  };
  if (state->is_file() && !is_last) {
    // Under the lock, no open of the run's can meet the lease.
    lock.lock();
    if (is_disturbed()) return false;
    if (const Writers writers = writers_of(file.get()); writers != Writers::kNone)
      return writers == Writers::kUnknown;
    lock.unlock();
    if (!(state = observe({file.get(), ""}))) return true;
  }
  Entry imprint = imprinter_.imprint(path, std::move(*state), file.get());

  lock.lock();
  Touch* touch = touched_.at(path);
  if (touch == nullptr || touch->due != due) return true;
  if (is_disturbed()) return false;
  const bool replaced = touch->identity != Identity() && touch->identity != imprint.state.identity;
  if (replaced && !touch->unwatched) {
    store_.append_later({.step = Step::kStranger, .command = touch->author, .path = path});
    *touch = {};
    return true;
  }
  imprint.command = touch->author;
  store_.append_later(imprint);
  touch->due = 0;
  touch->overwritable = false;
  touch->identity = imprint.state.identity;
  touch->left_size = imprint.state.size;
  touch->left_modified_ns = imprint.state.modified_ns;
  return true;
}

void Recorder::command_ended() {
  const std::lock_guard pass(pass_mutex_);
  take_imprints();
}

// Writes through a descriptor that is already open make no step, so each such file gets one here.
void Recorder::checkpoint(uint64_t seq) {
  const std::lock_guard pass(pass_mutex_);
  take_imprints();
  std::vector<std::pair<std::string, uint64_t>> authors;
  {
    const std::lock_guard lock(mutex_);
    for (auto& [path, touch] : touched_.all()) touch.command = 0;
    for (const std::string& path : held_open_) {
      if (const Touch* touch = touched_.at(path)) authors.emplace_back(path, touch->author);
    }
  }
  // A person is waiting.
  const uint64_t deadline = monotonic_ns() + 500 * kMillisecond;
  for (const auto& [path, author] : authors) {
    const uint64_t id = ++last_own_id_;
    record(
        {.id = id, .target = {path}, .command = author, .appends = true, .regardless = true, .gave_up = [&] {
           return monotonic_ns() > deadline;
         }});
    finish(id, seq, 0);
  }
  store_.flush();
}

void Recorder::stand_aside(const std::function<void(uint64_t)>& undo) {
  const std::lock_guard pass(pass_mutex_);
  take_imprints();
  {
    const std::lock_guard lock(mutex_);
    for (auto& [path, touch] : touched_.all()) {
      touch.command = 0;
      touch.no_attributes = false;
      if (touch.due != 0) touch.identity = {};
    }
  }
  if (store_.has_journal()) store_.touch();
  undo(store_.journal_size());
}

bool Recorder::close(bool writers_are_done) {
  stop_watching();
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
  // What became of the rest is not known, so neither is which file should be at their paths.
  for (auto& [path, touch] : touched_.all()) {
    if (!pending_.empty() && is_changing(path)) touch.identity = {};
  }

  const std::lock_guard pass(pass_mutex_);
  for (const auto& [path, touch] : touched_.all()) take_imprint(path, writers_are_done);
  store_.end();
  return true;
}

}  // namespace berm
