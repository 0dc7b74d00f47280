#include "launcher/records/journal/retention.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <set>

#include "launcher/records/journal/format.h"
#include "policy/support/clock.h"
#include "policy/support/display.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

std::string store_of(const RunRecord& run) { return join_path(run.directory, kStoreName); }

// An undo holds this lock on each store that it reads.
class Claim {
 public:
  explicit Claim(const RunRecord& run)
      : store_(open(store_of(run).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
    held_ = !store_ || flock(store_.get(), LOCK_EX | LOCK_NB) == 0;
  }
  bool held() const { return held_; }

 private:
  Fd store_;
  bool held_ = false;
};

// Oldest first. The undos of a live run are part of its history.
std::vector<RunRecord> ended_runs() {
  std::vector<RunRecord> runs = list_runs(Damaged::kInclude);
  std::reverse(runs.begin(), runs.end());
  std::set<std::string> live;
  std::erase_if(runs, [&](const RunRecord& run) {
    if (is_live(run) || live.contains(run.undoes)) live.insert(run.id);
    return run.format > kRunFormat || live.contains(run.id);
  });
  return runs;
}

void for_each_stored(const RunRecord& run, const std::function<void(const std::string&, uint64_t)>& visit) {
  const Fd store(open(store_of(run).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!store) return;
  for (const auto& entry : list_directory(".", store.get()).value_or(std::vector<DirectoryEntry>())) {
    struct stat status {};
    if (fstatat(store.get(), entry.name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
    visit(entry.name, std::min<uint64_t>(status.st_size, status.st_blocks * S_BLKSIZE));
  }
}

uint64_t age_of(const RunRecord& run) {
  uint64_t last = std::max(run.started_ns, run.ended_ns);
  // A killed run has no end, but its journal was touched for as long as it lived.
  if (const auto journal = observe({.name = join_path(store_of(run), kJournalName)});
      journal && !run.exit_code) {
    last = std::max<uint64_t>(last, journal->modified_ns);
  }
  return std::max(unix_time_ns(), last) - last;
}

// The journal becomes the marker in one step, which needs no free space.
bool drop_store(const RunRecord& run) {
  const Claim claim(run);
  if (!claim.held()) return false;
  const std::string marker = join_path(run.directory, kDroppedName);
  if (rename(join_path(store_of(run), kJournalName).c_str(), marker.c_str()) == 0) {
    const Fd emptied(open(marker.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
  }
  return remove_tree(store_of(run));
}

bool drop_run(const RunRecord& run) {
  if (!drop_store(run)) return false;
  if (!remove_tree(run.directory)) throw_errno("cannot remove " + escaped(run.directory));
  return true;
}

}  // namespace

uint64_t store_size(const RunRecord& run) {
  uint64_t total = 0;
  for_each_stored(run, [&](const std::string& /*name*/, uint64_t bytes) { total += bytes; });
  return total;
}

std::string eviction_text(const Collected& collected) {
  const std::string run = "run " + escaped(collected.run.id) + " (" + size_text(collected.bytes) + ")";
  return collected.what == Dropped::kMiddleVersions
             ? "to make room, dropped middle versions of " + run + "; it can still be undone whole"
             : "to make room, dropped the old versions of " + run + "; it can no longer be undone";
}

EndedStores::EndedStores(const Choice& counted, bool others_middles, bool dry_run) : dry_run_(dry_run) {
  for (RunRecord& run : ended_runs()) {
    Held held{.counted = counted(run)};
    if (!held.counted && !others_middles) continue;
    for_each_stored(run, [&](const std::string& name, uint64_t bytes) {
      if (name.ends_with(kMiddleSuffix) && bytes > 0) middles_.push_back({bytes, held_.size(), name});
      if (name.ends_with(kMiddleSuffix) || held.counted) held.bytes += bytes;
    });
    bytes_ += held.bytes;
    held.run = std::move(run);
    held_.push_back(std::move(held));
  }
  std::sort(middles_.begin(), middles_.end(), [](const Middle& a, const Middle& b) {
    return a.bytes != b.bytes ? a.bytes < b.bytes : a.held > b.held;
  });
}

EndedStores EndedStores::for_run(const std::string& run_directory, bool others_middles) {
  const std::vector<RunRecord> runs = list_runs();
  const auto own = std::find_if(runs.begin(), runs.end(),
                                [&](const RunRecord& run) { return run.directory == run_directory; });
  return {[&](const RunRecord& run) { return own != runs.end() && run.workspace == own->workspace; },
          others_middles};
}

uint64_t EndedStores::drop_largest_middle() {
  const Middle middle = std::move(middles_.back());
  middles_.pop_back();
  Held& held = held_[middle.held];
  held.bytes -= middle.bytes;
  bytes_ -= middle.bytes;
  if (!dry_run_) {
    const Claim claim(held.run);
    if (!claim.held() || unlink(join_path(store_of(held.run), middle.name).c_str()) != 0) return 0;
  }
  held.dropped_bytes += middle.bytes;
  return middle.bytes;
}

uint64_t EndedStores::drop_stores(uint64_t bytes) {
  uint64_t freed = 0;
  for (Held& held : held_) {
    if (freed >= bytes) break;
    if (!held.counted || held.bytes == 0) continue;
    held.store_dropped = dry_run_ || drop_store(held.run);
    if (held.store_dropped) held.dropped_bytes += held.bytes;
    freed += held.bytes;
    bytes_ -= std::exchange(held.bytes, 0);
  }
  return freed;
}

void EndedStores::shrink_to(uint64_t allowed) {
  while (bytes_ > allowed && !middles_.empty()) drop_largest_middle();
  if (bytes_ > allowed) drop_stores(bytes_ - allowed);
}

std::vector<Collected> EndedStores::dropped() const {
  std::vector<Collected> all;
  for (const Held& held : held_) {
    if (held.dropped_bytes == 0) continue;
    all.push_back(
        {held.run, held.store_dropped ? Dropped::kVersions : Dropped::kMiddleVersions, held.dropped_bytes});
  }
  return all;
}

std::vector<Collected> sweep_daily(const RunRecord& current, uint64_t allowed) {
  const std::string stamp = join_path(parent_of(parent_of(current.directory)), "swept");
  const auto last = observe({.name = stamp});
  if (!last || (last->exists() && unix_time_ns() - last->modified_ns < 24 * 3600 * kSecond)) return {};
  const Fd file(open(stamp.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (!file || futimens(file.get(), nullptr) != 0 || !last->exists()) return {};
  for (const RunRecord& run : ended_runs()) {
    if (age_of(run) >= run.keep_ns && store_size(run) > 0) drop_store(run);
  }
  EndedStores stores = EndedStores::for_run(current.directory, false);
  stores.shrink_to(allowed);
  return stores.dropped();
}

std::vector<Collected> collect_runs(const std::function<uint64_t(const RunRecord&)>& keep_ns,
                                    const EndedStores::Choice& counted, uint64_t allowed, bool dry_run) {
  std::vector<Collected> dropped;
  std::set<std::string> removed;
  for (const RunRecord& run : ended_runs()) {
    if (age_of(run) < keep_ns(run)) continue;
    const uint64_t bytes = store_size(run);
    if (!dry_run && !drop_run(run)) continue;
    dropped.push_back({run, Dropped::kRun, bytes});
    removed.insert(run.id);
  }
  EndedStores rest([&](const RunRecord& run) { return !removed.contains(run.id) && counted(run); }, false,
                   dry_run);
  rest.shrink_to(allowed);
  for (Collected& each : rest.dropped()) dropped.push_back(std::move(each));
  return dropped;
}

}  // namespace berm
