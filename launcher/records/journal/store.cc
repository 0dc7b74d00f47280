#include "launcher/records/journal/store.h"

#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "launcher/base/processes/relay.h"
#include "launcher/records/journal/retention.h"
#include "policy/support/display.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// Up to this size, appending a file's bytes to a pack is quicker than making or linking a file.
constexpr uint64_t kLargestPacked = 64 << 10;
constexpr uint64_t kLargestPack = 4 << 20;
constexpr uint64_t kQuickCopy = 1 << 20;

bool is_full(int error) { return error == ENOSPC || error == EDQUOT; }

// The kernel grants a write lease only on a file that nobody else has open or mapped. Whoever opens it while
// the lease is held makes the kernel signal the holder, so the signal is set to one that is ignored.
bool is_unused(int fd) {
  if (fcntl(fd, F_SETSIG, SIGURG) != 0 || fcntl(fd, F_SETLEASE, F_WRLCK) != 0) return false;
  fcntl(fd, F_SETLEASE, F_UNLCK);
  return true;
}

// Holes cost nothing to keep.
uint64_t cost_of(int fd) {
  struct stat status {};
  fstat(fd, &status);
  return std::min<uint64_t>(status.st_size, status.st_blocks * S_BLKSIZE);
}

}  // namespace

Store::Store(const std::string& run_directory, StoreOptions options)
    : run_directory_(run_directory), options_(options) {}

int Store::open_directory() {
  if (directory_) return 0;
  const std::string path = join_path(run_directory_, kStoreName);
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) return errno;
  directory_.reset(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory_) return errno;
  // The run's record and the directories above it were made without waiting for the disk.
  return options_.sync && syncfs(directory_.get()) != 0 ? errno : 0;
}

KeepFailure Store::failure(int error) const {
  return {error,
          "cannot write to " + escaped(parent_of(parent_of(run_directory_))) + ": " + error_text(error)};
}

std::optional<KeepFailure> Store::keep(const Request& request, Version& version) {
  if (options_.sync) Relay::about_to_block();
  std::optional<std::string> bytes;
  if (request.state.size <= kLargestPacked) {
    bytes = read_span({request.fd, 0, request.state.size});
    if (!bytes) return KeepFailure{errno, "cannot read it: " + error_text(errno)};
  }
  const uint64_t cost = bytes ? bytes->size() : cost_of(request.fd);
  if (!reserve(cost, request.first)) {
    return KeepFailure{EDQUOT,
                       "its " + size_text(cost) + " do not fit in what is left of undo.max_size (" +
                           size_text(options_.max_size) + ")",
                       true};
  }
  const int error = with_room(cost, [&] {
    return bytes ? pack(*bytes, request.first, version) : keep_whole(request, cost, version);
  });
  if (error == 0) return std::nullopt;
  release(cost, request.first);
  return failure(error);
}

int Store::pack(std::string_view bytes, bool first, Version& version) {
  const uint64_t digest = digest_of(bytes);
  const std::lock_guard lock(mutex_);
  Pack& pack = first ? first_pack_ : middle_pack_;
  // A pack is evicted whole, so it is kept to a small part of the store.
  if (!pack.fd || pack.size + bytes.size() > std::min(kLargestPack, options_.max_size / 16)) {
    if (const int error = open_directory()) return error;
    pack = {.number = ++last_number_};
    pack.fd.reset(openat(directory_.get(), std::to_string(pack.number).c_str(),
                         O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!pack.fd || (options_.sync && fsync(directory_.get()) != 0)) return errno;
  }
  if (const int error = write_at(pack.fd.get(), bytes, pack.size)) {
    return ftruncate(pack.fd.get(), static_cast<off_t>(pack.size)) == 0 ? error : errno;
  }
  if (options_.sync && fdatasync(pack.fd.get()) != 0) return errno;
  version = {Version::Form::kPacked, pack.number, pack.size, bytes.size(), digest};
  pack.size += bytes.size();
  if (!first) middle_files_[pack.number] = pack.size;
  return 0;
}

int Store::keep_whole(const Request& request, uint64_t cost, Version& version) {
  std::unique_lock lock(mutex_);
  if (const int error = open_directory()) return error;
  Version made{.form = Version::Form::kCopied, .file = ++last_number_, .size = request.state.size};
  lock.unlock();

  const std::string name = std::to_string(made.file);
  int error = 0;
  if (request.unlinked && request.state.links == 1 && is_unused(request.fd) &&
      linkat(AT_FDCWD, descriptor_path(request.fd).c_str(), directory_.get(), name.c_str(),
             AT_SYMLINK_FOLLOW) == 0) {
    made.form = Version::Form::kLinked;
    made.check = request.state.modified_ns;
    if (options_.sync && fdatasync(request.fd) != 0) error = errno;
  } else {
    error = copy(request, name, cost);
  }
  if (error == 0 && options_.sync && fsync(directory_.get()) != 0) error = errno;
  if (error != 0) {
    unlinkat(directory_.get(), name.c_str(), 0);
    return error;
  }
  version = made;
  lock.lock();
  if (!request.first) middle_files_[made.file] = cost;
  return 0;
}

int Store::copy(const Request& request, const std::string& name, uint64_t cost) {
  const Fd file(openat(directory_.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) return errno;
  const bool slow = request.state.size > kQuickCopy;
  if (slow) Relay::about_to_block();
  if (!clone_file(request.fd, file.get())) {
    // A copy that is bound to fail would fill the disk for everyone else first.
    if (slow && free_bytes() < cost) return ENOSPC;
    const Span whole{request.fd, 0, request.state.size};
    if (const int error = copy_span(whole, file.get(), slow ? request.gave_up : nullptr)) return error;
  }
  return options_.sync && fdatasync(file.get()) != 0 ? errno : 0;
}

bool Store::holds(const Version& version, bool first) {
  const std::lock_guard lock(mutex_);
  return first || middle_files_.contains(version.file);
}

bool Store::is_shared(const Version& version) {
  const auto state = observe({directory_.get(), std::to_string(version.file)});
  return state && state->links > 1;
}

void Store::unlink_version(const Version& version, bool first) {
  const std::lock_guard lock(mutex_);
  const std::string name = std::to_string(version.file);
  if (first) {
    const Fd file(openat(directory_.get(), name.c_str(), O_PATH | O_CLOEXEC));
    first_bytes_ -= std::min(first_bytes_, cost_of(file.get()));
  } else if (const auto file = middle_files_.extract(version.file)) {
    middle_bytes_ -= file.mapped();
  }
  unlinkat(directory_.get(), name.c_str(), 0);
}

bool Store::reserve(uint64_t bytes, bool first) {
  const uint64_t limit = options_.max_size;
  std::unique_lock lock(mutex_);
  const auto own = [&] { return first_bytes_ + middle_bytes_; };
  if (bytes + (options_.evicts ? first_bytes_ : own()) > limit) return false;
  (first ? first_bytes_ : middle_bytes_) += bytes;
  if (!options_.evicts) return true;

  // Counting what other runs hold means reading them all, so it is done once for each hundredth of the limit.
  since_count_ += bytes;
  if (since_count_ > limit / 100 || (ended_bytes_ > 0 && own() + ended_bytes_ > limit)) {
    const uint64_t allowed = limit - std::min(limit, own());
    since_count_ = 0;
    lock.unlock();
    Relay::about_to_block();
    const uint64_t ended = shrink_ended_stores(allowed);
    lock.lock();
    ended_bytes_ = ended;
  }
  if (own() > limit) evict_middle(own() - limit);
  return true;
}

void Store::release(uint64_t bytes, bool first) {
  const std::lock_guard lock(mutex_);
  (first ? first_bytes_ : middle_bytes_) -= bytes;
}

uint64_t Store::evict_middle(uint64_t bytes) {
  uint64_t freed = 0;
  while (freed < bytes && !middle_files_.empty()) {
    const auto oldest = middle_files_.extract(middle_files_.begin());
    if (oldest.key() == middle_pack_.number) middle_pack_ = {};
    unlinkat(directory_.get(), std::to_string(oldest.key()).c_str(), 0);
    freed += oldest.mapped();
  }
  middle_bytes_ -= freed;
  return freed;
}

uint64_t Store::free_bytes() const {
  struct statvfs disk {};
  // A file system that does not say how large it is gets the benefit of the doubt.
  if (statvfs(run_directory_.c_str(), &disk) != 0 || disk.f_blocks == 0) return UINT64_MAX;
  return (geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize;
}

// Drops nothing unless that would be enough.
bool Store::free_disk(uint64_t bytes) {
  if (!options_.evicts) return false;
  Relay::about_to_block();
  constexpr uint64_t kBlock = 4096;
  const uint64_t needed = bytes - std::min(bytes, free_bytes()) + kBlock;
  const uint64_t ended = shrink_ended_stores(UINT64_MAX);
  std::unique_lock lock(mutex_);
  uint64_t evictable = ended;
  for (const auto& [number, size] : middle_files_) evictable += size;
  if (evictable < needed) return false;
  if (ended < needed) evict_middle(needed - ended);
  lock.unlock();
  shrink_ended_stores(ended - std::min(ended, needed));
  return true;
}

int Store::with_room(uint64_t bytes, const std::function<int()>& attempt) {
  int error = attempt();
  for (int retry = 0; retry < 4 && is_full(error) && free_disk(bytes); ++retry) error = attempt();
  return error;
}

int Store::write_journal(std::string_view entries) {
  std::unique_lock lock(mutex_);
  if (!journal_) {
    if (const int error = open_directory()) return error;
    journal_.reset(openat(directory_.get(), kJournalName, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!journal_) return errno;
    waiting_.insert(0, kJournalHeader);
    if (options_.sync && fsync(directory_.get()) != 0) return errno;
  }
  const size_t waited = waiting_.size();
  waiting_ += entries;
  if (const int error = write_at(journal_.get(), waiting_, journal_size_)) {
    waiting_.resize(waited);
    return ftruncate(journal_.get(), static_cast<off_t>(journal_size_)) == 0 ? error : errno;
  }
  journal_size_ += waiting_.size();
  waiting_.clear();
  lock.unlock();
  return options_.sync && fdatasync(journal_.get()) != 0 ? errno : 0;
}

std::optional<KeepFailure> Store::append(std::string_view entries) {
  if (options_.sync) Relay::about_to_block();
  const int error = with_room(entries.size(), [&] { return write_journal(entries); });
  return error == 0 ? std::nullopt : std::optional(failure(error));
}

void Store::append_later(const Entry& entry) {
  const std::lock_guard lock(mutex_);
  append_entry(waiting_, entry);
}

uint64_t Store::touch() {
  write_journal("");
  // Since Linux 6.13, a time that has been looked at is next set from the exact clock, and no file gets an
  // earlier one afterwards. Before that it comes from the same coarse clock as every other file's.
  const Place journal{journal_.get(), ""};
  observe(journal);
  futimens(journal_.get(), nullptr);
  return observe(journal).value_or(FileState()).modified_ns;
}

bool Store::has_journal() {
  const std::lock_guard lock(mutex_);
  return journal_size_ > 0;
}

}  // namespace berm
