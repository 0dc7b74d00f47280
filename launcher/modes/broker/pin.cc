#include "launcher/modes/broker/pin.h"

#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/statfs.h>

#include <charconv>

#include "launcher/base/processes/descriptors.h"
#include "launcher/base/processes/process.h"
#include "policy/engine/open_flags.h"
#include "policy/engine/raw_syscall.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

constexpr std::string_view kDeleted = " (deleted)";
constexpr int kPinFlags = O_PATH | O_CLOEXEC;

std::string link_to_base(const Trap& trap, int directory) {
  return proc_path(trap.tid, directory == AT_FDCWD ? "cwd" : "fd/" + std::to_string(directory));
}

// Looks at the last name, in a parent that is pinned.
int take_entry(Pinned& pinned, Lookup lookup) {
  int result = 0;
  if (lookup == Lookup::kEntry) {
    result = fstatat(pinned.parent.get(), pinned.name.c_str(), &pinned.status, AT_SYMLINK_NOFOLLOW);
  } else {
    pinned.file.reset(openat(pinned.parent.get(), pinned.name.c_str(), kPinFlags | O_NOFOLLOW));
    result = pinned.file ? fstat(pinned.file.get(), &pinned.status) : -1;
  }
  pinned.kind = result == 0 ? kind_of(pinned.status.st_mode) : FileKind::kAbsent;
  pinned.ending.too_long = result != 0 && errno == ENAMETOOLONG && lookup == Lookup::kEntry;
  return result == 0 || errno == ENOENT || pinned.ending.too_long ? 0 : errno;
}

// Fills in a file that is known only by its descriptor.
int take_file(Fd file, Pinned& pinned) {
  pinned.file = std::move(file);
  auto name = read_link(descriptor_path(pinned.file.get()));
  if (!name) return errno == ENAMETOOLONG ? kPathTooDeep : errno;
  if (fstat(pinned.file.get(), &pinned.status) != 0) return errno;
  pinned.path = std::move(*name);
  pinned.kind = kind_of(pinned.status.st_mode);
  if (!pinned.path.starts_with('/') || (pinned.status.st_nlink == 0 && pinned.kind != FileKind::kDirectory)) {
    pinned.kind = FileKind::kAnonymous;
    return 0;
  }
  struct stat named {};
  if (lstat(pinned.path.c_str(), &named) == 0
          ? named.st_dev == pinned.status.st_dev && named.st_ino == pinned.status.st_ino
          : errno == EACCES && !pinned.path.ends_with(kDeleted)) {
    return 0;
  }
  pinned.unlinked = true;
  if (pinned.path.ends_with(kDeleted)) pinned.path.resize(pinned.path.size() - kDeleted.size());
  return 0;
}

bool is_on_procfs(int fd) {
  struct statfs system {};
  return fstatfs(fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

Fd pin_directory(const std::string& path, uint64_t resolve) {
  const open_how how{.flags = kPinFlags | O_DIRECTORY, .resolve = resolve};
  return Fd(static_cast<int>(syscall(SYS_openat2, AT_FDCWD, path.c_str(), &how, sizeof how)));
}

// For a parent such as /bin. Outside /proc, a symlink leads the broker where it would lead the caller.
void pin_through_symlinks(const std::string& parent, Pinned& pinned) {
  Fd directory = pin_directory(parent, RESOLVE_NO_MAGICLINKS);
  Pinned real;
  if (!directory || take_file(std::move(directory), real) != 0 || real.unlinked ||
      real.kind != FileKind::kDirectory || is_on_procfs(real.file.get())) {
    return;
  }
  pinned.parent = std::move(real.file);
  pinned.path = join_path(real.path, pinned.name);
}

// The usual path has no symlink, dot or doubled slash, and one openat2 proves that its text is real.
bool pin_as_written(const Trap& trap, const PathArgument& argument, const std::string& text, Pinned& pinned) {
  std::string_view rest = text;
  while (rest.starts_with("./")) rest.remove_prefix(2);
  if (!text.starts_with('/')) {
    const auto base = read_link(link_to_base(trap, argument.directory));
    if (!base || !base->starts_with('/') || base->ends_with(kDeleted)) return false;
    pinned.path = *base == "/" ? "/" : *base + "/";
  }
  pinned.path += rest;
  const std::string whole = pinned.path + "/";
  for (const char* const awkward : {"//", "/./", "/../"}) {
    if (whole.find(awkward) != std::string::npos) return false;
  }
  const std::string parent(parent_of(pinned.path));
  pinned.name = name_of(pinned.path);
  pinned.parent = pin_directory(parent, RESOLVE_NO_SYMLINKS);
  if (!pinned.parent && errno == ELOOP) pin_through_symlinks(parent, pinned);
  return pinned.parent && take_entry(pinned, argument.lookup) == 0 &&
         (pinned.kind != FileKind::kSymlink || argument.lookup != Lookup::kFollow);
}

uint64_t mount_of(int fd) {
  struct statx status {};
  statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &status);
  return status.stx_mnt_id;
}

// The kernel's walk, one name at a time.
class Walk {
 public:
  Walk(Trap& trap, const PathArgument& argument, uint64_t resolve, bool lacks_root, Pinned& pinned)
      : trap_(trap), argument_(argument), resolve_(resolve), lacks_root_(lacks_root), pinned_(pinned) {}

  int run(const std::string& text) {
    rest_ = text;
    if (!text.starts_with('/') || has(RESOLVE_IN_ROOT)) {
      here_.reset(open(link_to_base(trap_, argument_.directory).c_str(), kPinFlags));
      if (!here_ && errno == EACCES && argument_.directory >= 0)
        here_ = trap_.copy_descriptor(argument_.directory);
      if (!here_) return errno == ENOENT ? EBADF : errno;
      if (text.empty()) return take_file(std::move(here_), pinned_);
      if (has(RESOLVE_IN_ROOT)) root_.reset(fcntl(here_.get(), F_DUPFD_CLOEXEC, 0));
    }
    if (const int error = text.starts_with('/') ? jump_to_root() : 0; error != 0) return error;
    pinned_.ending.last = PathEnding::kRoot;
    for (;;) {
      rest_.erase(0, rest_.find_first_not_of('/'));
      if (rest_.empty()) return take_file(std::move(here_), pinned_);
      const std::string name = rest_.substr(0, rest_.find('/'));
      rest_.erase(0, name.size());
      const bool last = rest_.find_first_not_of('/') == std::string::npos;
      pinned_.ending.slash |= last && !rest_.empty();
      const int result = name == "." || name == ".." ? step_dots(name, last) : step(name, last);
      if (result != kGoOn) return result;
    }
  }

 private:
  static constexpr int kGoOn = -1;

  bool has(uint64_t flags) const { return (resolve_ & flags) != 0; }

  int move_to(Fd next) {
    if (!next) return errno;
    if (has(RESOLVE_NO_XDEV) && here_ && mount_of(here_.get()) != mount_of(next.get())) return EXDEV;
    here_ = std::move(next);
    return kGoOn;
  }

  int jump_to_root() {
    if (has(RESOLVE_BENEATH)) return EXDEV;
    if (lacks_root_) return ENOENT;
    depth_ = 0;
    const int result = move_to(Fd(root_ ? fcntl(root_.get(), F_DUPFD_CLOEXEC, 0) : open("/", kPinFlags)));
    return result == kGoOn ? 0 : result;
  }

  int step_dots(const std::string& name, bool last) {
    if (last) pinned_.ending.last = name == "." ? PathEnding::kDot : PathEnding::kDotDot;
    const bool at_limit = depth_ == 0 && has(RESOLVE_BENEATH | RESOLVE_IN_ROOT);
    const bool climbs = name == ".." && !at_limit;
    if (climbs && lacks_root_ && depth_ == 0) return ENOENT;
    depth_ -= climbs ? 1 : 0;
    const int result = move_to(Fd(openat(here_.get(), climbs ? ".." : ".", kPinFlags)));
    return result == kGoOn && name == ".." && at_limit && has(RESOLVE_BENEATH) ? EXDEV : result;
  }

  int step(const std::string& name, bool last) {
    if (last) pinned_.ending.last = PathEnding::kName;
    if (last && pinned_.ending.slash && argument_.creates) {
      const int error = step_dots(".", true);
      return error == kGoOn ? EISDIR : error;
    }
    if (!last && !has(RESOLVE_NO_XDEV)) {
      Fd directory(openat(here_.get(), name.c_str(), kPinFlags | O_NOFOLLOW | O_DIRECTORY));
      depth_ += directory ? 1 : 0;
      if (directory) return move_to(std::move(directory));
    }
    Fd next(openat(here_.get(), name.c_str(), kPinFlags | O_NOFOLLOW));
    if (!next && errno == EACCES) return step_to_own_descriptor(name, last);
    struct stat status {};
    if (!next || fstat(next.get(), &status) != 0) {
      return last && (errno == ENOENT || errno == ENAMETOOLONG) ? finish(name) : errno;
    }
    const bool follows = !last || argument_.lookup == Lookup::kFollow ||
                         (argument_.lookup == Lookup::kNoFollow && pinned_.ending.slash);
    if (S_ISLNK(status.st_mode) && follows) return follow(name, next, status, last);
    if (last)
      return has(RESOLVE_NO_XDEV) && mount_of(here_.get()) != mount_of(next.get()) ? EXDEV : finish(name);
    ++depth_;
    return S_ISDIR(status.st_mode) ? move_to(std::move(next)) : ENOTDIR;
  }

  // A process that has changed its user leaves /proc/PID/fd to root, but may still look there itself.
  int step_to_own_descriptor(const std::string& name, bool last) {
    const std::string directory = read_link(descriptor_path(here_.get())).value_or("");
    int fd = -1;
    const char* const end = std::from_chars(name.data(), name.data() + name.size(), fd).ptr;
    if (resolve_ != 0 || (last && argument_.lookup != Lookup::kFollow) || *end != '\0' ||
        !is_on_procfs(here_.get()) || proc_owner(directory) != trap_.pid || name_of(directory) != "fd") {
      return EACCES;
    }
    Fd file = trap_.copy_descriptor(fd);
    if (!file) return errno == EBADF ? ENOENT : EACCES;
    here_ = std::move(file);
    return last ? take_file(std::move(here_), pinned_) : kGoOn;
  }

  int finish(const std::string& name) {
    Pinned parent;
    if (const int error = take_file(std::move(here_), parent); error != 0) return error;
    if (parent.kind != FileKind::kDirectory) return ENOTDIR;
    pinned_.ending.parent_removed = parent.unlinked;
    if (parent.unlinked) return 0;
    pinned_.parent = std::move(parent.file);
    pinned_.name = name;
    pinned_.path = join_path(parent.path, name);
    return take_entry(pinned_, argument_.lookup);
  }

  // fs.protected_symlinks.
  bool may_follow(const struct stat& link) const {
    static const bool is_protected =
        read_file("/proc/sys/fs/protected_symlinks").value_or("1").starts_with('1');
    struct stat directory {};
    return !is_protected || link.st_uid == raw_syscall(SYS_setfsuid, -1) ||
           fstat(here_.get(), &directory) != 0 ||
           (directory.st_mode & (S_ISVTX | S_IWOTH)) != (S_ISVTX | S_IWOTH) ||
           directory.st_uid == link.st_uid;
  }

  int follow(const std::string& name, const Fd& link, const struct stat& status, bool last) {
    constexpr int kMostLinks = 40;
    if (++links_ > kMostLinks || has(RESOLVE_NO_SYMLINKS)) return ELOOP;
    if (last && !may_follow(status)) return EACCES;
    std::optional<std::string> text;
    if (is_on_procfs(here_.get())) {
      const std::string directory = read_link(descriptor_path(here_.get())).value_or("");
      if (!is_within(directory, "/proc")) return EACCES;
      if (const pid_t owner = proc_owner(directory); owner != 0) return jump(name, owner, last);
      // To the broker, these would name the broker.
      if (name == "self") text = std::to_string(trap_.pid);
      if (name == "thread-self") text = std::to_string(trap_.pid) + "/task/" + std::to_string(trap_.tid);
    }
    if (!text) text = read_link("", link.get());
    if (!text) return errno;
    if (const int error = text->starts_with('/') ? jump_to_root() : 0; error != 0) return error;
    rest_.insert(0, *text);
    if (last) pinned_.ending.last = PathEnding::kRoot;
    return kGoOn;
  }

  // Through a process's link to one of its files, which leads to the file itself and not to a path.
  int jump(const std::string& name, pid_t owner, bool last) {
    if (has(RESOLVE_NO_MAGICLINKS)) return ELOOP;
    if (has(RESOLVE_BENEATH | RESOLVE_IN_ROOT)) return EXDEV;
    if (owner != trap_.pid && !is_in_run(owner)) return EACCES;
    const int result = move_to(Fd(openat(here_.get(), name.c_str(), kPinFlags)));
    return result == kGoOn && last ? take_file(std::move(here_), pinned_) : result;
  }

  Trap& trap_;
  const PathArgument& argument_;
  const uint64_t resolve_;
  const bool lacks_root_;  // so only the directories that the caller holds open lead anywhere
  Pinned& pinned_;
  Fd root_;
  Fd here_;
  std::string rest_;
  int depth_ = 0;
  int links_ = 0;
};

}  // namespace

pid_t proc_owner(std::string_view path) {
  constexpr std::string_view kProc = "/proc/";
  pid_t pid = 0;
  if (path.starts_with(kProc)) std::from_chars(path.data() + kProc.size(), path.data() + path.size(), pid);
  return pid;
}

bool is_in_run(pid_t pid) { return is_descendant(pid, getpid()); }

int pin(Trap& trap, const PathArgument& argument, const std::string& text, uint64_t resolve, Pinned& pinned) {
  pinned = {};
  if (argument.is_descriptor) {
    Fd file = can_copy_descriptors() ? trap.copy_descriptor(argument.directory)
                                     : pin_descriptor(trap.tid, argument.directory);
    return file ? take_file(std::move(file), pinned) : errno;
  }
  if (text.empty() && !argument.may_be_empty) return ENOENT;
  const bool lacks_root = trap.may_lack_root && read_link(proc_path(trap.tid, "root")).value_or("/") != "/";
  if (resolve == 0 && !lacks_root && pin_as_written(trap, argument, text, pinned)) return 0;
  pinned = {};
  return Walk(trap, argument, resolve, lacks_root, pinned).run(text);
}

}  // namespace berm
