// How a Store stays within undo.max_size and its disk.

#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "launcher/base/processes/relay.h"
#include "launcher/records/journal/retention.h"
#include "launcher/records/journal/store.h"
#include "policy/support/clock.h"
#include "policy/support/display.h"
#include "policy/support/error.h"

namespace berm {
namespace {

struct DiskRoom {
  uint64_t free = UINT64_MAX;
  uint64_t total = UINT64_MAX;
};

// A file system that does not say how large it is gets the benefit of the doubt.
DiskRoom room_at(const std::string& path) {
  struct statvfs disk {};
  if (statvfs(path.c_str(), &disk) != 0 || disk.f_blocks == 0) return {};
  return {(geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize, disk.f_blocks * disk.f_frsize};
}

// What cannot be listed cannot be dropped, and is no reason to refuse a change.
std::optional<EndedStores> ended_stores(const std::string& run_directory, bool others_middles) {
  Relay::about_to_block();
  try {
    return EndedStores::for_run(run_directory, others_middles);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

uint64_t Store::free_bytes() const { return room_at(run_directory_).free; }

bool Store::is_disk_short(uint64_t bytes) const {
  const DiskRoom room = room_at(run_directory_);
  return room.free < bytes + std::min<uint64_t>(room.total / 16, 64 << 20);
}

// Whoever deletes their own files on a full disk wants the room. Each deletion makes some, so those that
// follow at once are passed over too.
bool Store::should_pass_over(const Request& request, uint64_t cost) {
  if (!request.expendable) return false;
  const bool is_short = is_disk_short(request.unlinked ? 0 : cost);
  const std::lock_guard lock(mutex_);
  if (!is_short && !(request.unlinked && monotonic_ns() < clearing_until_ns_)) return false;
  if (request.unlinked) clearing_until_ns_ = monotonic_ns() + kSecond;
  given_up_bytes_ += cost;
  return true;
}

void Store::relieve_disk() {
  while (is_disk_short(0) && free_room(1)) {
  }
}

bool Store::reserve(uint64_t bytes, bool expendable) {
  const uint64_t limit = options_.max_size;
  std::unique_lock lock(mutex_);
  const auto own = [&] { return lasting_bytes_ + expendable_bytes_; };
  if (bytes + (!options_.of_undo ? lasting_bytes_ : own()) > limit) return false;
  (expendable ? expendable_bytes_ : lasting_bytes_) += bytes;
  if (options_.of_undo) return true;

  // Counting what other runs hold means reading them all, so it is done once for each hundredth of the limit.
  since_count_ += bytes;
  if (since_count_ > limit / 100) {
    since_count_ = 0;
    lock.unlock();
    auto ended = ended_stores(run_directory_, false);
    lock.lock();
    if (ended && own() + ended->bytes() > limit) evict(own() + ended->bytes() - limit, *ended);
  }
  while (own() > limit && !by_size_.empty()) evict_largest();
  return true;
}

void Store::release(uint64_t bytes, bool expendable) {
  const std::lock_guard lock(mutex_);
  (expendable ? expendable_bytes_ : lasting_bytes_) -= bytes;
}

void Store::set_evictable(uint64_t number, uint64_t size) {
  by_size_.erase({-static_cast<int64_t>(std::exchange(evictable_[number], size)), number});
  by_size_.emplace(-static_cast<int64_t>(size), number);
}

uint64_t Store::evict_largest() {
  const uint64_t number = by_size_.extract(by_size_.begin()).value().second;
  const uint64_t size = evictable_.extract(number).mapped();
  if (number == expendable_pack_.version.file) expendable_pack_ = {};
  unlinkat(directory_.get(), Version{.middle = !options_.of_undo, .file = number}.file_name().c_str(), 0);
  expendable_bytes_ -= size;
  given_up_bytes_ += size;
  return size;
}

void Store::evict(uint64_t bytes, EndedStores& ended) {
  uint64_t freed = 0;
  while (freed < bytes && (!by_size_.empty() || ended.largest_middle() > 0)) {
    const uint64_t own = by_size_.empty() ? 0 : -by_size_.begin()->first;
    freed += own > ended.largest_middle() || ended.largest_middle() == 0 ? evict_largest()
                                                                         : ended.drop_largest_middle();
  }
  if (freed < bytes) ended.drop_stores(bytes - freed);
  for (const Collected& each : ended.dropped()) ended_evictions_.push_back(eviction_text(each));
}

bool Store::free_room(uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  const bool any = !by_size_.empty();
  for (uint64_t freed = 0; freed < bytes && !by_size_.empty();) freed += evict_largest();
  return any;
}

// Drops nothing unless that would be enough.
bool Store::free_disk(uint64_t bytes) {
  constexpr uint64_t kBlock = 4096;
  const uint64_t needed = bytes - std::min(bytes, free_bytes()) + kBlock;
  if (options_.of_undo) return free_room(needed);
  auto ended = ended_stores(run_directory_, true);
  if (!ended) return false;
  const std::lock_guard lock(mutex_);
  uint64_t evictable = ended->bytes();
  for (const auto& [number, size] : evictable_) evictable += size;
  if (evictable < needed) return false;
  evict(needed, *ended);
  return true;
}

int Store::with_room(uint64_t bytes, const std::function<int()>& attempt) {
  int error = attempt();
  for (int retry = 0; retry < 4 && (error == ENOSPC || error == EDQUOT) && free_disk(bytes); ++retry)
    error = attempt();
  return error;
}

std::vector<std::string> Store::evictions() {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> sentences = ended_evictions_;
  if (given_up_bytes_ == 0) return sentences;
  const std::string size = size_text(given_up_bytes_);
  sentences.push_back(!options_.of_undo
                          ? "to make room, dropped middle versions of this run (" + size +
                                "); it can still be undone whole"
                          : "to make room, " + size + " that the run had written were not kept");
  return sentences;
}

}  // namespace berm
