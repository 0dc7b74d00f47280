#include "launcher/records/journal/disk.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

bool means_absent(int error) { return error == ENOENT || error == ENOTDIR || error == ELOOP; }

}  // namespace

Disk::SharedFd Disk::pin(const std::string& directory, mode_t access) {
  auto found = pinned_.find(directory);
  if (found == pinned_.end()) {
    constexpr int kFlags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    Fd fd;
    if (directory == "/") {
      fd.reset(::open("/", kFlags));
    } else if (const SharedFd parent = pin(std::string(parent_of(directory)), S_IXUSR)) {
      fd.reset(openat(parent->get(), std::string(name_of(directory)).c_str(), kFlags));
    }
    Pinned pinned{.error = errno};
    if (fd) pinned.fd = std::make_shared<const Fd>(std::move(fd));
    constexpr size_t kMaxPinned = 128;
    if (pinned_.size() >= kMaxPinned) pinned_.clear();
    found = pinned_.emplace(directory, std::move(pinned)).first;
  }
  Pinned& pinned = found->second;
  if (pinned.fd && (pinned.access & access) != access) {
    unlock(directory, pinned.fd->get(), access);
    pinned.access |= access;
  }
  errno = pinned.error;
  return pinned.fd;
}

void Disk::unlock(const std::string& directory, int fd, mode_t access) {
  struct stat status {};
  if (!on_unlock_ || geteuid() == 0 || fstat(fd, &status) != 0) return;
  if (status.st_uid != geteuid() || (status.st_mode & access) == access) return;
  on_unlock_(directory);
  modes_.try_emplace(directory, status.st_mode & ALLPERMS);
  chmod(descriptor_path(fd).c_str(), (status.st_mode & ALLPERMS) | S_IRWXU);
}

void Disk::forget(const std::string& directory) {
  std::erase_if(pinned_, [&](const auto& each) { return is_within(each.first, directory); });
  modes_.erase(directory);
}

void Disk::relock() {
  while (!modes_.empty()) {
    const auto deepest = modes_.extract(std::prev(modes_.end()));
    if (const SharedFd fd = pin(deepest.key(), 0))
      chmod(descriptor_path(fd->get()).c_str(), deepest.mapped());
  }
  pinned_.clear();
}

File Disk::look(const std::string& path) {
  const std::string directory(parent_of(path));
  const SharedFd parent = pin(directory, S_IXUSR);
  const FileAt place{parent ? parent->get() : -1, path == "/" ? "." : std::string(name_of(path))};
  auto state = parent ? observe(place) : std::nullopt;
  if (!state && errno == EACCES) hidden_.insert(directory);
  if (!state && errno != EACCES && !means_absent(errno)) throw_errno("cannot look at " + escaped(path));
  if (!state || !state->exists()) return {};

  File file{.state = std::move(*state)};
  file.state.attributes = read_attributes(place, [&] { return may_unlock(path); });
  if (const auto locked = modes_.find(path); locked != modes_.end())
    file.state.mode = S_IFDIR | locked->second;
  if (file.state.is_file() && file.state.size > 0)
    file.content = {.source = Content::Source::kLive, .path = path};
  return file;
}

std::vector<std::string> Disk::names_in(const std::string& directory) {
  const SharedFd fd = pin(directory);
  const auto entries = fd ? list_directory(".", fd->get()) : std::nullopt;
  if (!entries && errno == EACCES) hidden_.insert(directory);
  if (!entries && errno != EACCES && !means_absent(errno)) throw_errno("cannot list " + escaped(directory));
  std::vector<std::string> names;
  if (!entries) return names;
  for (const DirectoryEntry& entry : *entries) names.push_back(entry.name);
  return names;
}

bool Disk::is_hidden(std::string_view path) const {
  while (!hidden_.empty() && path.size() > 1) {
    path = parent_of(path);
    if (hidden_.contains(path)) return true;
  }
  return false;
}

Fd Disk::open_live(const std::string& path, int access) {
  const SharedFd parent = pin(std::string(parent_of(path)), S_IXUSR);
  if (!parent) return {};
  const FileAt place{parent->get(), std::string(name_of(path))};
  return open_file(place, access, [&] { return may_unlock(path); });
}

bool Disk::may_unlock(const std::string& path) {
  if (on_unlock_) on_unlock_(path);
  return on_unlock_ != nullptr;
}

Fd Disk::open_to_write(const std::string& path) { return open_live(path, O_WRONLY); }

Writers Disk::writers(const std::string& path) {
  const SharedFd parent = pin(std::string(parent_of(path)), S_IXUSR);
  const Fd file = parent ? open_file({parent->get(), std::string(name_of(path))}, O_RDONLY) : Fd();
  return file ? writers_of(file.get()) : Writers::kUnknown;
}

bool Disk::has_digest(const Extent& extent, uint64_t digest) {
  constexpr uint64_t kWorthRemembering = 1 << 20;
  if (digest == 0) return true;
  if (extent.size < kWorthRemembering) return digest_of(extent) == digest;
  const Identity identity = observe({extent.fd, ""}).value_or(FileState()).identity;
  const auto [known, is_new] = verified_.try_emplace({identity, digest});
  if (is_new) known->second = digest_of(extent) == digest;
  return known->second;
}

std::optional<Disk::Opened> Disk::open_kept(const Content& content) {
  if (std::string path = join_path(*content.store, content.version.file_name()); path != last_kept_path_) {
    // A version that was linked has the mode that the agent left it with.
    last_kept_ = std::make_shared<const Fd>(open_file({.name = path}, O_RDONLY, [] { return true; }));
    last_kept_path_ = std::move(path);
  }
  if (!*last_kept_) return std::nullopt;
  const Version& version = content.version;
  Opened opened{last_kept_, {last_kept_->get(), version.offset, version.size}};
  if (version.form == Version::Form::kPacked) {
    const auto bytes = read_extent(opened.extent);
    if (!bytes || digest_of(*bytes) != version.check) return std::nullopt;
    return opened;
  }
  const auto state = observe({last_kept_->get(), ""});
  if (!state || state->size != version.size) return std::nullopt;
  if (version.form == Version::Form::kLinked && static_cast<uint64_t>(state->modified_ns) != version.check) {
    return std::nullopt;
  }
  return has_digest(opened.extent, version.digest) ? std::optional(opened) : std::nullopt;
}

std::optional<Disk::Opened> Disk::open(const File& file) {
  const Content& content = file.content;
  if (content.source == Content::Source::kNone) return Opened();
  std::optional<Opened> opened;
  if (content.source == Content::Source::kKept) opened = open_kept(content);
  if (content.source == Content::Source::kLive) {
    const auto fd = std::make_shared<const Fd>(open_live(content.path, O_RDONLY));
    if (*fd) opened = {fd, {fd->get()}};
  }
  if (!opened) return std::nullopt;
  opened->extent.size = file.state.size;
  return has_digest(opened->extent, content.start_digest) ? opened : std::nullopt;
}

std::optional<std::string> Disk::read(const File& file) {
  const auto opened = open(file);
  return opened ? read_extent(opened->extent) : std::nullopt;
}

bool Disk::same_content(const File& a, const File& b) {
  if (a.state.type() != b.state.type()) return false;
  if (!a.state.is_file()) {
    return a.state.link_text == b.state.link_text && a.state.special_device == b.state.special_device;
  }
  if (a.state.size != b.state.size) return false;
  const Content::Source source = a.content.source;
  const bool same_file = a.state.identity == b.state.identity;
  if (a.content == b.content && source != Content::Source::kLost) return true;
  if (source == Content::Source::kLive && b.content.source == source && same_file &&
      a.content.start_digest == b.content.start_digest) {
    return true;
  }
  const auto first = open(a);
  const auto second = open(b);
  if (!first || !second) {
    return same_file && a.state.modified_ns == b.state.modified_ns &&
           (a.content == b.content || a.state.changed_ns == b.state.changed_ns);
  }
  constexpr uint64_t kStep = 256 << 10;
  for (uint64_t at = 0; at < a.state.size; at += kStep) {
    const uint64_t size = std::min(kStep, a.state.size - at);
    const auto bytes = read_extent({first->extent.fd, first->extent.offset + at, size});
    if (!bytes || bytes != read_extent({second->extent.fd, second->extent.offset + at, size})) return false;
  }
  return true;
}

}  // namespace berm
