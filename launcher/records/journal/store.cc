#include "launcher/records/journal/store.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "launcher/base/processes/relay.h"
#include "launcher/base/runs/runs.h"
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

// Reading a larger file would take away what linking it saves.
constexpr uint64_t kLargestDigestedLink = 64 << 20;
// So that a change which frees space can still be recorded on a full disk.
constexpr uint64_t kJournalReserve = 32 << 10;

// The kernel grants a write lease only on a file that nobody else has open or mapped. Whoever opens it while
// the lease is held makes the kernel signal the holder, so the signal is set to one that is ignored.
bool is_unused(int fd) {
  if (fcntl(fd, F_SETSIG, SIGURG) != 0 || fcntl(fd, F_SETLEASE, F_WRLCK) != 0) return false;
  fcntl(fd, F_SETLEASE, F_UNLCK);
  return true;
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
    bytes = read_extent({request.fd, 0, request.state.size});
    if (!bytes) return KeepFailure{errno, "cannot read it: " + error_text(errno)};
  }
  const uint64_t cost = bytes ? bytes->size() : stored_size(request.fd);
  if (should_pass_over(request, cost)) return std::nullopt;
  if (!reserve(cost, request.expendable)) {
    return KeepFailure{EDQUOT,
                       "its " + size_text(cost) + " do not fit in what is left of undo.max_size (" +
                           size_text(options_.max_size) + ")",
                       true};
  }
  const int error = with_room(cost, [&] {
    return bytes ? pack(*bytes, request.expendable, version) : keep_whole(request, cost, version);
  });
  if (error == 0) return std::nullopt;
  release(cost, request.expendable);
  return failure(error);
}

Version Store::next_version(Version::Form form, bool expendable) {
  return {.form = form, .middle = expendable && !options_.of_undo, .file = ++last_number_};
}

int Store::pack(std::string_view bytes, bool expendable, Version& version) {
  const uint64_t digest = digest_of(bytes);
  const std::lock_guard lock(mutex_);
  Pack& pack = expendable ? expendable_pack_ : lasting_pack_;
  // A pack is evicted whole, so it is kept to a small part of the store.
  if (!pack.fd || pack.size + bytes.size() > std::min(kLargestPack, options_.max_size / 16)) {
    if (const int error = open_directory()) return error;
    pack = {.version = next_version(Version::Form::kPacked, expendable)};
    pack.fd.reset(openat(directory_.get(), pack.version.file_name().c_str(),
                         O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!pack.fd || (options_.sync && fsync(directory_.get()) != 0)) return errno;
  }
  if (const int error = write_at(pack.fd.get(), bytes, pack.size)) {
    return ftruncate(pack.fd.get(), static_cast<off_t>(pack.size)) == 0 ? error : errno;
  }
  if (options_.sync && fdatasync(pack.fd.get()) != 0) return errno;
  version = pack.version;
  version.offset = pack.size;
  version.size = bytes.size();
  version.check = digest;
  pack.size += bytes.size();
  if (expendable) set_evictable(version.file, pack.size);
  return 0;
}

int Store::keep_whole(const Request& request, uint64_t cost, Version& version) {
  std::unique_lock lock(mutex_);
  if (const int error = open_directory()) return error;
  Version made = next_version(Version::Form::kCopied, request.expendable);
  lock.unlock();

  made.size = request.state.size;
  if (made.size > kQuickCopy) Relay::about_to_block();
  const std::string name = made.file_name();
  int error = 0;
  if (request.unlinked && request.state.links == 1 && is_unused(request.fd) &&
      linkat(AT_FDCWD, descriptor_path(request.fd).c_str(), directory_.get(), name.c_str(),
             AT_SYMLINK_FOLLOW) == 0) {
    made.form = Version::Form::kLinked;
    made.check = request.state.modified_ns;
    if (cost <= kLargestDigestedLink) made.digest = digest_of(Extent{request.fd, 0, made.size});
    if (options_.sync && fdatasync(request.fd) != 0) error = errno;
  } else {
    error = copy(request, name, cost, made.digest);
  }
  if (error == 0 && options_.sync && fsync(directory_.get()) != 0) error = errno;
  if (error != 0) {
    unlinkat(directory_.get(), name.c_str(), 0);
    return error;
  }
  version = made;
  lock.lock();
  if (request.expendable) set_evictable(made.file, cost);
  return 0;
}

int Store::copy(const Request& request, const std::string& name, uint64_t cost, uint64_t& digest) {
  const Fd file(openat(directory_.get(), name.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) return errno;
  const bool slow = request.state.size > kQuickCopy;
  if (!clone_file(request.fd, file.get())) {
    // A copy that is bound to fail would fill the disk for everyone else first.
    if (slow && free_bytes() < cost) return ENOSPC;
    const Extent whole{request.fd, 0, request.state.size};
    if (const int error = copy_extent(whole, file.get(), slow ? request.gave_up : nullptr)) return error;
  }
  // Of the copy, as the file itself may be being written.
  digest = digest_of(Extent{file.get(), 0, request.state.size});
  return options_.sync && fdatasync(file.get()) != 0 ? errno : 0;
}

bool Store::holds(const Version& version) {
  const std::lock_guard lock(mutex_);
  return evictable_.contains(version.file) ||
         faccessat(directory_.get(), version.file_name().c_str(), F_OK, 0) == 0;
}

bool Store::is_shared(const Version& version) {
  const auto state = observe({directory_.get(), version.file_name()});
  return state && state->links > 1;
}

void Store::unlink_version(const Version& version) {
  const std::lock_guard lock(mutex_);
  const std::string name = version.file_name();
  if (const auto evictable = evictable_.extract(version.file)) {
    expendable_bytes_ -= evictable.mapped();
    by_size_.erase({-static_cast<int64_t>(evictable.mapped()), version.file});
  } else {
    const Fd file(openat(directory_.get(), name.c_str(), O_PATH | O_CLOEXEC));
    lasting_bytes_ -= std::min(lasting_bytes_, stored_size(file.get()));
  }
  unlinkat(directory_.get(), name.c_str(), 0);
}

int Store::write_journal(std::string_view entries) {
  std::unique_lock lock(mutex_);
  if (!journal_) {
    if (const int error = open_directory()) return error;
    journal_.reset(openat(directory_.get(), kJournalName, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!journal_) return errno;
    waiting_.insert(0, journal_header());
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
  if (journal_size_ + kJournalReserve > journal_room_) {
    // A long journal grows in longer steps.
    const uint64_t room = 2 * kJournalReserve + std::min<uint64_t>(journal_size_ / 4, 4 << 20);
    fallocate(journal_.get(), FALLOC_FL_KEEP_SIZE, static_cast<off_t>(journal_size_),
              static_cast<off_t>(room));
    journal_room_ = journal_size_ + room;
  }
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

void Store::flush() {
  {
    const std::lock_guard lock(mutex_);
    if (waiting_.empty()) return;
  }
  write_journal("");
}

uint64_t Store::touch() {
  write_journal("");
  // Since Linux 6.13, a time that has been looked at is next set from the exact clock, and no file gets an
  // earlier one afterwards. Before that it comes from the same coarse clock as every other file's.
  const FileAt journal{journal_.get(), ""};
  observe(journal);
  futimens(journal_.get(), nullptr);
  return observe(journal).value_or(FileState()).modified_ns;
}

void Store::end() {
  std::string bytes;
  append_entry(bytes, {.step = Step::kEnd, .time_ns = touch()});
  append(bytes);
  // This gives back the blocks that were set aside; if it fails, they go with the store.
  std::ignore = ftruncate(journal_.get(), static_cast<off_t>(journal_size()));
}

uint64_t Store::journal_size() {
  const std::lock_guard lock(mutex_);
  return journal_size_;
}

}  // namespace berm
