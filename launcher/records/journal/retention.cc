#include "launcher/records/journal/retention.h"

#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>

#include "launcher/records/journal/format.h"
#include "policy/support/clock.h"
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

// Oldest first.
std::vector<Collected> ended_runs() {
  std::vector<Collected> runs;
  for (RunRecord& run : list_runs()) {
    if (run.format > kRunFormat || is_live(run)) continue;
    const uint64_t bytes = store_size(run);
    runs.push_back({.run = std::move(run), .bytes = bytes});
  }
  std::reverse(runs.begin(), runs.end());
  return runs;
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

// Adds what it drops to `dropped`, and returns what is left.
uint64_t shrink(const std::vector<Collected>& runs, uint64_t allowed, bool dry_run,
                std::vector<Collected>& dropped) {
  uint64_t total = 0;
  for (const Collected& each : runs) total += each.bytes;
  for (const Collected& each : runs) {
    if (total <= allowed) break;
    if (each.bytes == 0) continue;
    if (dry_run || drop_store(each.run)) dropped.push_back(each);
    total -= each.bytes;
  }
  return total;
}

}  // namespace

uint64_t store_size(const RunRecord& run) {
  const Fd store(open(store_of(run).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!store) return 0;
  uint64_t total = 0;
  for (const auto& entry : list_directory(".", store.get()).value_or(std::vector<DirectoryEntry>())) {
    struct stat status {};
    if (fstatat(store.get(), entry.name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
    total += std::min<uint64_t>(status.st_size, status.st_blocks * S_BLKSIZE);
  }
  return total;
}

uint64_t shrink_ended_stores(uint64_t allowed) {
  std::vector<Collected> dropped;
  try {
    return shrink(ended_runs(), allowed, false, dropped);
  } catch (const Error&) {
    return 0;  // what cannot be listed cannot be dropped, and is no reason to refuse a change
  }
}

void sweep_daily(const RunRecord& current, uint64_t allowed) {
  const std::string stamp = join_path(parent_of(parent_of(current.directory)), "swept");
  const auto last = observe({.name = stamp});
  if (!last || (last->exists() && unix_time_ns() - last->modified_ns < 24 * 3600 * kSecond)) return;
  const Fd file(open(stamp.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (!file || futimens(file.get(), nullptr) != 0 || !last->exists()) return;
  std::vector<Collected> runs = ended_runs();
  std::erase_if(runs, [](const Collected& each) {
    return each.bytes > 0 && age_of(each.run) >= each.run.keep_ns && drop_store(each.run);
  });
  std::vector<Collected> dropped;
  shrink(runs, allowed, false, dropped);
}

std::vector<Collected> collect_runs(const std::function<uint64_t(const RunRecord&)>& keep_ns,
                                    uint64_t allowed, bool dry_run) {
  std::vector<Collected> dropped;
  std::vector<Collected> rest;
  for (Collected& each : ended_runs()) {
    each.whole = age_of(each.run) >= keep_ns(each.run) && (dry_run || drop_run(each.run));
    (each.whole ? dropped : rest).push_back(each);
  }
  shrink(rest, allowed, dry_run, dropped);
  return dropped;
}

}  // namespace berm
