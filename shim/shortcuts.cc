#include "shim/shortcuts.h"

#include <linux/openat2.h>

#include <cerrno>

#include "policy/engine/matcher.h"
#include "policy/engine/pass.h"
#include "shim/hook.h"
#include "shim/proc_self.h"
#include "shim/resolve.h"

namespace berm::shim {
namespace {

const char* path_of(const FileCall& call) { return reinterpret_cast<const char*>(call.first.address); }

// kUndecided if a symlink lies on the way, or openat2 is not to be had: it is stricter about flags than
// openat, and some containers refuse it.
long open_without_symlinks(const FileCall& call, Cancel cancel) {
  const open_how how{
      .flags = static_cast<uint32_t>(call.flags), .mode = call.mode, .resolve = RESOLVE_NO_SYMLINKS};
  const long result = perform(
      make_syscall(SYS_openat2, call.first.directory, path_of(call), &how, sizeof how), cancel, kPass);
  return result == -ELOOP || result == -EINVAL || result == -ENOSYS || result == -EPERM ? kUndecided : result;
}

struct AsWritten {
  PathClass path_class = PathClass::kDeny;  // also if it cannot be told cheaply
  bool may_be_device = true;
  bool is_guess = false;  // see kRuleUnlessTracked
};

AsWritten as_written(const Match& match, bool may_be_device) {
  return {match.path_class, may_be_device, (match.flags & kRuleUnlessTracked) != 0};
}

AsWritten class_as_written(const Image& image, int directory, std::string_view path) {
  if (climbs(path)) return {};
  const bool names_dev = path.find("dev/") != std::string_view::npos;
  if (path.starts_with('/')) return as_written(match_path(image, path), names_dev);
  char buffer[768];
  Text base(buffer, sizeof buffer);
  if (descriptor_name(directory, base) != 0 || !base.view().starts_with('/')) return {};
  Cursor cursor(image, base.view());
  cursor.walk(path);
  return as_written(cursor.match(), names_dev || base.view().starts_with("/dev"));
}

enum class Whereabouts : uint8_t { kUnknown, kNeverHidden, kHasBeenHidden };
constinit std::atomic<Whereabouts> working_directory = Whereabouts::kUnknown;

void note_working_directory(const Context& run) {
  Whereabouts unknown = Whereabouts::kUnknown;
  if (class_as_written(*run.image, AT_FDCWD, "").path_class == PathClass::kDeny) {
    working_directory = Whereabouts::kHasBeenHidden;
  } else {
    working_directory.compare_exchange_strong(unknown, Whereabouts::kNeverHidden);
  }
}

// No descriptor of a hidden directory is handed out, and a process seldom enters one.
bool starts_in_the_open(const Context& run, int directory) {
  if (run.header->checks_descriptors) return false;
  if (directory != AT_FDCWD) return true;
  if (working_directory.load(std::memory_order_relaxed) == Whereabouts::kUnknown) note_working_directory(run);
  return working_directory.load(std::memory_order_relaxed) == Whereabouts::kNeverHidden;
}

// From such a directory, a path can lead to a hidden file only by way of a name that some deny rule ends in.
// The directory's own name then need not be looked up.
bool avoids_denied_names(const Image& image, std::string_view path) {
  while (!path.empty()) {
    const std::string_view name = take_until(path, '/');
    if (name.empty() || name == ".." || name_matches(image, kDenyLeafRoot, name)) return false;
  }
  return true;
}

bool readable_as_written(const Context& run, const FileCall& call) {
  const std::string_view path = path_of(call);
  const int directory = call.first.directory;
  if (starts_in_the_open(run, directory) && avoids_denied_names(*run.image, path)) return true;
  return class_as_written(*run.image, directory, path).path_class != PathClass::kDeny;
}

bool readable_by_descriptor(const Context& run, long fd) {
  const PathSpace space;
  if (!space) return false;
  Text name(space->first, sizeof space->first);
  if (descriptor_name(static_cast<int>(fd), name) != 0) return false;
  constexpr std::string_view kDeleted = " (deleted)";
  if (name.view().ends_with(kDeleted)) return false;
  return !name.view().starts_with('/') || match_path(*run.image, name.view()).path_class != PathClass::kDeny;
}

// The last descriptor that was opened for changing, if that was in scratch.
constinit thread_local long scratch_descriptor = -1;

// Archivers set the times and mode of each file that they have just written. Should the number have been
// reused unseen, a file that is open for writing has at least been charged and kept already.
bool is_scratch_descriptor(int fd) {
  if (fd < 0 || fd != scratch_descriptor) return false;
  const long flags = raw_syscall(SYS_fcntl, fd, F_GETFL);
  return flags >= 0 && (flags & O_ACCMODE) != O_RDONLY;
}

// For unlink and mkdir, which never follow their last name.
long act_on_entry(const Syscall& syscall, const FileCall& call) {
  const std::string_view path = path_of(call);
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos || head(path, slash) == ".") return perform(syscall);
  char parent[512];
  if (slash + 1 == path.size() || (Text(parent, sizeof parent) << head(path, slash + 1)).overflowed())
    return kUndecided;
  const open_how how{.flags = O_PATH | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
  const long fd = raw_syscall(SYS_openat2, call.first.directory, parent, &how, sizeof how);
  if (fd < 0) return kUndecided;
  const char* const name = path.data() + slash + 1;
  const long result = call.verb == Verb::kUnlink ? raw_syscall(SYS_unlinkat, fd, name, call.flags)
                                                 : raw_syscall(SYS_mkdirat, fd, name, call.mode);
  raw_syscall(SYS_close, fd);
  return result;
}

}  // namespace

long change_directory(const Syscall& syscall) {
  const Context& run = context();
  const long result = perform(syscall);
  if (result == 0 && run.image != nullptr) note_working_directory(run);
  return result;
}

long open_if_readable(const Context& run, const Syscall& syscall, const FileCall& call, Cancel cancel) {
  // Landlock hides contents, not the names in a directory.
  const bool checks = run.preload() || run.header->checks_reads || (call.flags & O_DIRECTORY) != 0;
  const bool can_prove = checks && call.verb == Verb::kOpen && (run.preload() || run.header->pass.openat2());
  // The open comes first: it changes nothing, most misses end here, and the kernel vouches for the pointer.
  long result = can_prove ? open_without_symlinks(call, cancel) : kUndecided;
  const bool proven = result != kUndecided;
  if (!proven) result = perform(syscall, cancel, kPass);
  if (result < 0) return run.sealed() && result == -EACCES ? kUndecided : result;
  if (!checks || (proven && readable_as_written(run, call)) || readable_by_descriptor(run, result))
    return result;
  raw_syscall(SYS_close, result);
  return kUndecided;
}

bool is_plainly_readable(const Context& run, const FileCall& call) {
  if (run.sealed() && !run.header->pass.openat2()) return false;
  const long fd = open_without_symlinks({.first = call.first, .flags = O_PATH | O_CLOEXEC}, Cancel::kNo);
  if (fd < 0) return false;
  raw_syscall(SYS_close, fd);
  return readable_as_written(run, call);
}

long change_if_scratch(const Context& run, const Syscall& syscall, const FileCall& call, Cancel cancel) {
  if (call.first.is_descriptor)
    return is_scratch_descriptor(call.first.directory) ? perform(syscall) : kUndecided;
  if (call.opens()) scratch_descriptor = -1;
  const bool has_shortcut =
      call.verb == Verb::kOpen || call.verb == Verb::kUnlink || call.verb == Verb::kMakeDirectory;
  if (!has_shortcut || is_wild(call.first.address)) return kUndecided;
  const AsWritten target = class_as_written(*run.image, call.first.directory, path_of(call));
  if (target.path_class != PathClass::kScratch || target.is_guess) return kUndecided;
  if (call.verb != Verb::kOpen) return target.may_be_device ? kUndecided : act_on_entry(syscall, call);
  const long result = open_without_symlinks(call, cancel);
  if (!target.may_be_device) scratch_descriptor = result;
  return result;
}

}  // namespace berm::shim
