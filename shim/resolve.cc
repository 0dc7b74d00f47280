#include "shim/resolve.h"

#include <linux/openat2.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "policy/engine/open_flags.h"
#include "policy/engine/pass.h"
#include "policy/engine/raw_syscall.h"
#include "shim/context.h"
#include "shim/conversation.h"
#include "shim/proc_self.h"

namespace berm::shim {
namespace {

constexpr std::string_view kDeleted = " (deleted)";

// Fills in a file that was reached through a descriptor, whose name is in `path`.
void describe_descriptor(const struct stat& status, Text& path, Target& target) {
  describe_file(status, target);
  if (!path.view().starts_with('/') || (status.st_nlink == 0 && target.kind != FileKind::kDirectory)) {
    target.kind = FileKind::kAnonymous;
  } else if (path.view().ends_with(kDeleted) &&
             raw_syscall(SYS_faccessat, AT_FDCWD, path.data(), F_OK) != 0) {
    // Its other names are unknown, so it is judged by the one it had.
    path.resize(path.size() - kDeleted.size());
  }
  target.path = path.view();
}

long too_deep() {
  if (context().preload()) Conversation(*context().mailbox).ask(Ask::kTooDeep);
  return -ENAMETOOLONG;
}

class Walk {
 public:
  Walk(const PathArgument& argument, const PathSpace& space, char* buffer, Target& target, PathEnding& ending)
      : argument_(argument), space_(space), path_(buffer, PATH_MAX), target_(target), ending_(ending) {}
  Walk(const Walk&) = delete;
  Walk& operator=(const Walk&) = delete;
  ~Walk() { close_base(); }

  long run() {
    if (argument_.is_descriptor && argument_.directory < 0) return -EBADF;
    if (argument_.is_descriptor) return take_descriptor();
    if (is_wild(argument_.address))
      return argument_.address == 0 && argument_.may_be_empty ? take_descriptor() : -EFAULT;
    const auto* const written = reinterpret_cast<const char*>(argument_.address);
    rest_ = {written, strnlen(written, PATH_MAX)};
    if (rest_.empty()) return argument_.may_be_empty ? take_descriptor() : -ENOENT;
    if (rest_.size() >= PATH_MAX) return -ENAMETOOLONG;
    if (!rest_.starts_with('/') || argument_.in_root) {
      if (const long error = name_base(); error != 0) return error;
    }
    if (argument_.in_root) {
      root_size_ = path_.size();
    } else {
      skip_plain_parents();
    }
    ending_.last = PathEnding::kRoot;
    for (;;) {
      rest_ = tail(rest_, rest_.find_first_not_of('/'));
      if (rest_.empty()) return take_directory();
      const std::string_view name = head(rest_, rest_.find('/'));
      rest_ = tail(rest_, name.size());
      const long result = step(name, rest_.find_first_not_of('/') == std::string_view::npos);
      if (result != kGoOn) return result;
    }
  }

 private:
  static constexpr long kGoOn = 1;
  static constexpr size_t kLeftBase = SIZE_MAX;

  long status_of(int directory, const char* path, int flags) {
    return raw_syscall(SYS_newfstatat, directory, path, &status_, flags);
  }

  // The walk names files from its base, as the kernel does: the directories above may have been removed, or
  // not be searchable. The base is where it began, until ".." or a link in /proc leads to another.
  int from() const { return base_size_ == kLeftBase ? AT_FDCWD : base_; }
  const char* here() const {
    if (base_size_ == kLeftBase) return path_.size() == 0 ? "/" : path_.data();
    return path_.data() + std::min(base_size_ + 1, path_.size());
  }
  long look(int flags = 0) { return status_of(from(), here(), flags | AT_EMPTY_PATH); }

  void cut(size_t size) {
    path_.resize(size);
    if (size < base_size_) base_size_ = kLeftBase;
  }

  void close_base() const {
    if (owns_base_) raw_syscall(SYS_close, base_);
  }

  // Makes a base of the directory that the path so far leads to. The caller then gives it its name.
  long rebase() {
    const long fd = raw_syscall(SYS_openat, from(), here(), O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) return fd;
    close_base();
    base_ = static_cast<int>(fd);
    owns_base_ = true;
    return 0;
  }

  long name_base() {
    if (const long error = descriptor_name(base_, path_); error != 0)
      return error == -ENAMETOOLONG ? too_deep() : error;
    if (!path_.view().starts_with('/')) return base_ == AT_FDCWD ? -ENOENT : -ENOTDIR;
    if (path_.size() == 1) path_.resize(0);
    base_size_ = path_.size();
    return 0;
  }

  long take_descriptor() {
    long error = status_of(argument_.directory, "", AT_EMPTY_PATH);
    if (error == 0) error = descriptor_name(argument_.directory, path_);
    if (error == 0) describe_descriptor(status_, path_, target_);
    return error == -ENAMETOOLONG ? too_deep() : error;
  }

  long take_directory() {
    const long error = look();
    if (path_.size() == 0) path_ << "/";
    describe_file(status_, target_);
    target_.path = path_.view();
    return error;
  }

  // One openat2 can prove that a path's directories hold no symlink, which saves a call for each.
  void skip_plain_parents() {
    const size_t last = head(rest_, rest_.find_last_not_of('/')).rfind('/');
    const std::string_view parents = head(rest_, last);
    if (last == std::string_view::npos || tail(parents, 1).find('/') == std::string_view::npos ||
        climbs(parents))
      return;
    if (context().sealed() && !context().header->pass.openat2()) return;
    Text copy(space_->pending, PATH_MAX);
    copy << parents;
    const open_how how{.flags = O_PATH | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
    const long fd = raw_syscall(SYS_openat2, argument_.directory, copy.data(), &how, sizeof how, 0, kPass);
    if (fd < 0) return;
    raw_syscall(SYS_close, fd);
    for (std::string_view names = parents; !names.empty();) {
      const std::string_view name = take_until(names, '/');
      if (!name.empty() && name != ".") path_ << "/" << name;
    }
    rest_ = tail(rest_, last);
  }

  long step(std::string_view name, bool last) {
    if (last && !rest_.empty()) ending_.slash = true;
    if (name == "." || name == "..") return step_dots(name, last);
    if (last && ending_.slash && argument_.creates) {
      const long error = step_dots(".", true);
      return error == kGoOn ? -EISDIR : error;
    }
    const size_t parent_size = path_.size();
    if ((path_ << "/" << name).overflowed()) return name.size() > NAME_MAX ? -ENAMETOOLONG : too_deep();
    if (last) ending_.last = PathEnding::kName;
    const long error = look(AT_SYMLINK_NOFOLLOW);
    target_.path = path_.view();
    ending_.too_long = last && error == -ENAMETOOLONG && argument_.lookup == Lookup::kEntry;
    if (ending_.too_long) return 0;
    if (error != 0) return last && error == -ENOENT ? check_parent_remains(parent_size) : error;
    const bool follows = !last || argument_.lookup == Lookup::kFollow ||
                         (argument_.lookup == Lookup::kNoFollow && ending_.slash);
    if (S_ISLNK(status_.st_mode) && follows) return follow(parent_size, last);
    if (!last) return S_ISDIR(status_.st_mode) ? kGoOn : -ENOTDIR;
    describe_file(status_, target_);
    return 0;
  }

  // A directory that was removed keeps a name in /proc.
  long check_parent_remains(size_t parent_size) {
    if (!head(path_.view(), parent_size).ends_with(kDeleted)) return 0;
    path_.resize(parent_size);
    ending_.parent_removed = look() != 0 || status_.st_nlink == 0;
    path_.data()[parent_size] = '/';
    path_.resize(target_.path.size());
    return 0;
  }

  long step_dots(std::string_view name, bool last) {
    if (name == "." && !last) return kGoOn;
    // Even these need the right to search the directory.
    const size_t size = path_.size();
    const bool goes_up = name == ".." && size > root_size_;
    if ((path_ << (goes_up ? "/.." : "/.")).overflowed()) return too_deep();
    // With no descriptor to spare, the walk goes on from the root.
    const bool rebased = goes_up && size == base_size_ && rebase() == 0;
    if (const long error = rebased ? 0 : look(); error != 0) return error;
    path_.resize(size);
    if (goes_up) cut(path_.view().rfind('/'));
    if (rebased) base_size_ = path_.size();
    if (last) ending_.last = name == "." ? PathEnding::kDot : PathEnding::kDotDot;
    return kGoOn;
  }

  // Links have made the path longer than the walk has room for. A loop does so before it reaches their limit.
  long outgrown() {
    const auto* const written = reinterpret_cast<const char*>(argument_.address);
    return status_of(argument_.directory, written, 0) == -ELOOP ? -ELOOP : too_deep();
  }

  long follow(size_t parent_size, bool last) {
    constexpr int kMostLinks = 40;
    if (++links_ > kMostLinks) return -ELOOP;
    // The link's text goes in front of what is left to walk.
    char* const pending = space_->pending;
    if (rest_.size() > PATH_MAX) return outgrown();
    memmove(pending + PATH_MAX, rest_.data(), rest_.size());
    const long size = raw_syscall(SYS_readlinkat, from(), here(), pending, PATH_MAX);
    if (size < 0) return size;
    const std::string_view text(pending, size);
    // A descriptor's link leads to the file itself, whatever its text says.
    const bool is_magic = path_.view().starts_with("/proc/") &&
                          (text.starts_with('/') || text.find(":[") != std::string_view::npos);
    if (is_magic && last) {
      if (const long error = look(); error != 0) return error;
      path_.resize(0);
      describe_descriptor(status_, path_ << text, target_);
      return 0;
    }
    if (is_magic && !argument_.in_root) {
      const long error = rebase();
      if (error == -ENOTDIR) return error;
      if (error == 0) {
        rest_ = {pending + PATH_MAX, rest_.size()};
        const long unnamed = name_base();
        return unnamed != 0 ? unnamed : kGoOn;
      }
    }
    cut(text.starts_with('/') ? root_size_ : parent_size);
    memmove(pending + size, pending + PATH_MAX, rest_.size());
    rest_ = {pending, size + rest_.size()};
    if (last) ending_.last = PathEnding::kRoot;
    return kGoOn;
  }

  const PathArgument& argument_;
  const PathSpace& space_;
  Text path_;  // what has been walked, with "" for the root
  std::string_view rest_;
  Target& target_;
  PathEnding& ending_;
  struct stat status_ {};
  int base_ = argument_.directory;
  bool owns_base_ = false;
  size_t base_size_ = kLeftBase;
  size_t root_size_ = 0;
  int links_ = 0;
};

}  // namespace

bool is_wild(uint64_t address) {
  constexpr uint64_t kPage = 4096;
  for (uint64_t at = address; at - address < PATH_MAX;) {
    // The cheapest call that reads memory: it copies the mask in before it rejects the first argument.
    const uint64_t word = at & ~uint64_t{7};
    if (word == 0 || raw_syscall(SYS_rt_sigprocmask, -1, word, nullptr, sizeof word) == -EFAULT) return true;
    const size_t size = kPage - at % kPage;
    if (strnlen(reinterpret_cast<const char*>(at), size) < size) break;
    at += size;
  }
  return false;
}

bool climbs(std::string_view path) {
  for (size_t at = path.find(".."); at != std::string_view::npos; at = path.find("..", at + 1)) {
    if ((at == 0 || path[at - 1] == '/') && (at + 2 == path.size() || path[at + 2] == '/')) return true;
  }
  return false;
}

long resolve(const PathArgument& argument, const PathSpace& space, char* buffer, Target& target,
             PathEnding& ending) {
  return Walk(argument, space, buffer, target, ending).run();
}

}  // namespace berm::shim
