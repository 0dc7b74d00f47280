#include "shim/quick_open.h"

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

// The class of a path as written. False if that cannot be told cheaply.
bool class_as_written(const Image& image, int directory, std::string_view path, PathClass& path_class) {
  if (climbs(path)) return false;
  Cursor cursor(image);
  if (!path.starts_with('/')) {
    char buffer[768];
    Text base(buffer, sizeof buffer);
    if (descriptor_name(directory, base) != 0 || !base.view().starts_with('/')) return false;
    cursor.walk(base.view());
  }
  cursor.walk(path);
  path_class = cursor.match().path_class;
  return true;
}

// No descriptor of a hidden directory is handed out. So a path beneath a descriptor can lead to a hidden file
// only by way of a name that some deny rule ends in, and the descriptor's own name need not be looked up.
bool avoids_denied_names(const Image& image, std::string_view path) {
  while (!path.empty()) {
    const std::string_view name = take_until(path, "/");
    if (name.empty() || name == ".." || name_matches(image, kDenyLeafRoot, name)) return false;
  }
  return true;
}

bool readable_as_written(const Context& run, const FileCall& call) {
  const std::string_view path = path_of(call);
  const int directory = call.first.directory;
  if (directory != AT_FDCWD && !run.header->checks_descriptors && avoids_denied_names(*run.image, path))
    return true;
  PathClass path_class = PathClass::kDeny;
  return class_as_written(*run.image, directory, path, path_class) && path_class != PathClass::kDeny;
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

}  // namespace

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

long open_if_scratch(const Context& run, const FileCall& call, Cancel cancel) {
  PathClass path_class = PathClass::kDeny;
  if (is_wild(call.first.address) ||
      !class_as_written(*run.image, call.first.directory, path_of(call), path_class)) {
    return kUndecided;
  }
  return path_class == PathClass::kScratch ? open_without_symlinks(call, cancel) : kUndecided;
}

}  // namespace berm::shim
