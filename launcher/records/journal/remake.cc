#include "launcher/records/journal/remake.h"

#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>

#include "policy/support/clock.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

std::array<timespec, 2> times_for(int64_t modified_ns) {
  constexpr auto kPerSecond = static_cast<int64_t>(kSecond);
  const int64_t fraction = (modified_ns % kPerSecond + kPerSecond) % kPerSecond;
  return {{{0, UTIME_OMIT}, {(modified_ns - fraction) / kPerSecond, fraction}}};
}

// Most new files need no more than this, which looks up no name. Returns whether it was enough.
bool set_plain_metadata(int fd, const FileState& wanted) {
  struct stat status {};
  return fstat(fd, &status) == 0 && status.st_uid == wanted.owner && status.st_gid == wanted.group &&
         (!wanted.attributes || (wanted.attributes->empty() && flistxattr(fd, nullptr, 0) == 0)) &&
         fchmod(fd, wanted.permissions()) == 0 && futimens(fd, times_for(wanted.modified_ns).data()) == 0;
}

// As far as this user is allowed to.
void set_attributes(const FileAt& place, const std::string& path, const Attributes& wanted, mode_t mode) {
  const std::optional<Attributes> present = read_attributes(place);
  if (present == wanted) return;
  chmod(path.c_str(), mode | S_IRUSR | S_IWUSR);
  for (const auto& [name, value] : read_attributes(place).value_or(Attributes())) {
    if (!wanted.contains(name) && !name.starts_with("security.")) removexattr(path.c_str(), name.c_str());
  }
  for (const auto& [name, value] : wanted)
    setxattr(path.c_str(), name.c_str(), value.data(), value.size(), 0);
}

int write_content(const Extent& from, int to) {
  constexpr uint64_t kSmall = 64 << 10;
  if (from.size > kSmall) return from.offset == 0 && clone_file(from.fd, to) ? 0 : copy_extent(from, to);
  const auto bytes = read_extent(from);
  return bytes ? write_at(to, *bytes, 0) : errno;
}

}  // namespace

int set_time(const std::string& path, int64_t modified_ns) {
  return error_of(utimensat(AT_FDCWD, path.c_str(), times_for(modified_ns).data(), 0));
}

// Works through a pinned descriptor, whose name in /proc leads to that very file even if it is a symlink.
int set_metadata(const FileAt& place, const FileState& wanted, mode_t& mode) {
  const Fd file(openat(place.directory, place.name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0) return errno;
  if ((status.st_mode & S_IFMT) != wanted.type()) return EEXIST;
  const std::string path = descriptor_path(file.get());
  const bool owned_right = status.st_uid == wanted.owner && status.st_gid == wanted.group;
  mode = wanted.permissions();
  if (!owned_right && fchownat(file.get(), "", wanted.owner, wanted.group, AT_EMPTY_PATH) != 0) {
    // Another's set-id program must not come back as this user's.
    if (fchownat(file.get(), "", -1, wanted.group, AT_EMPTY_PATH) != 0 && wanted.is_leaf()) mode &= ~S_ISGID;
    if (status.st_uid != wanted.owner) mode &= ~S_ISUID;
  }
  // Only its owner can change the rest of a file, so the run cannot have.
  if (status.st_uid != geteuid() && geteuid() != 0) return 0;
  if (!wanted.is_symlink()) {
    if (wanted.attributes) set_attributes(place, path, *wanted.attributes, status.st_mode & ACCESSPERMS);
    if (chmod(path.c_str(), wanted.is_directory() ? mode | S_IRWXU : mode) != 0) return errno;
  }
  return wanted.is_directory() ? 0 : set_time(path, wanted.modified_ns);
}

int overwrite(const Extent& content, int to, bool& emptied) {
  // Room is made sure of before anything is lost.
  const uint64_t needed = std::min(content.size, stored_size(content.fd));
  if (needed > stored_size(to) && fallocate(to, FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(needed)) != 0 &&
      errno != EOPNOTSUPP) {
    const int error = errno;
    // This gives back what was set aside, and the time that it moves is the run's.
    const FileState state = observe({to, ""}).value_or(FileState());
    if (state.exists() && ftruncate(to, static_cast<off_t>(state.size)) == 0)
      futimens(to, times_for(state.modified_ns).data());
    return error;
  }
  if (ftruncate(to, 0) != 0) return errno;
  const int error = write_content(content, to);
  emptied = error != 0 && ftruncate(to, 0) == 0;
  return error;
}

int make_file(const FileAt& place, const FileState& wanted, const Extent& content) {
  const char* name = place.name.c_str();
  if (wanted.is_file()) {
    const Fd file(openat(place.directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file) return errno;
    if (const int error = write_content(content, file.get())) {
      unlinkat(place.directory, name, 0);
      return error;
    }
    if (set_plain_metadata(file.get(), wanted)) return 0;
  } else if (wanted.is_symlink()) {
    if (symlinkat(wanted.link_text.c_str(), place.directory, name) != 0) return errno;
  } else if (mknodat(place.directory, name, wanted.type() | 0600, wanted.special_device) != 0) {
    return errno;
  }
  // Some file systems have no modes or times to set. The content is what matters.
  mode_t mode = 0;
  set_metadata(place, wanted, mode);
  return 0;
}

bool take_from_store(const FileAt& place, const File& file) {
  const Content& content = file.content;
  if (content.source != Content::Source::kKept || content.is_start ||
      content.version.form == Version::Form::kPacked)
    return false;
  const std::string kept = join_path(*content.store, content.version.file_name());
  if (renameat2(AT_FDCWD, kept.c_str(), place.directory, place.name.c_str(), RENAME_NOREPLACE) != 0)
    return false;
  mode_t mode = 0;
  set_metadata(place, file.state, mode);
  return true;
}

}  // namespace berm
