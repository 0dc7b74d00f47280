#include "launcher/records/journal/restore.h"

#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>

#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

int error_of(int result) { return result == 0 ? 0 : errno; }

std::array<timespec, 2> times_for(int64_t modified_ns) {
  constexpr auto kPerSecond = static_cast<int64_t>(kSecond);
  const int64_t fraction = (modified_ns % kPerSecond + kPerSecond) % kPerSecond;
  return {{{0, UTIME_OMIT}, {(modified_ns - fraction) / kPerSecond, fraction}}};
}

int set_time(const std::string& path, int64_t modified_ns) {
  return error_of(utimensat(AT_FDCWD, path.c_str(), times_for(modified_ns).data(), 0));
}

// Most new files need no more than this, which looks up no name. Returns whether it was enough.
bool set_plain_metadata(int fd, const FileState& wanted) {
  struct stat status {};
  return fstat(fd, &status) == 0 && status.st_uid == wanted.owner && status.st_gid == wanted.group &&
         (!wanted.attributes || (wanted.attributes->empty() && flistxattr(fd, nullptr, 0) == 0)) &&
         fchmod(fd, wanted.permissions()) == 0 && futimens(fd, times_for(wanted.modified_ns).data()) == 0;
}

// As far as this user is allowed to.
void set_attributes(const Place& place, const std::string& path, const Attributes& wanted, mode_t mode) {
  const std::optional<Attributes> present = read_attributes(place);
  if (present == wanted) return;
  chmod(path.c_str(), mode | S_IRUSR | S_IWUSR);
  for (const auto& [name, value] : read_attributes(place).value_or(Attributes())) {
    if (!wanted.contains(name) && !name.starts_with("security.")) removexattr(path.c_str(), name.c_str());
  }
  for (const auto& [name, value] : wanted)
    setxattr(path.c_str(), name.c_str(), value.data(), value.size(), 0);
}

// Works through a pinned descriptor, whose name in /proc leads to that very file even if it is a symlink.
// `mode` is left holding the permissions that are due.
int set_metadata(const Place& place, const FileState& wanted, mode_t& mode) {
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

int write_content(const Span& from, int to) {
  constexpr uint64_t kSmall = 64 << 10;
  if (from.size > kSmall) return from.offset == 0 && clone_file(from.fd, to) ? 0 : copy_span(from, to);
  const auto bytes = read_span(from);
  return bytes ? write_at(to, *bytes, 0) : errno;
}

class Restorer {
 public:
  Restorer(Plan& plan, Disk& disk, UndoJournal& journal, const std::function<void(size_t, size_t)>& progress)
      : plan_(plan), disk_(disk), journal_(journal), progress_(progress) {
    for (auto& [path, step] : plan.steps) {
      if (step.is_due()) due_.push_back(&step);
    }
  }

  // Files are removed before any is written, in case the run filled the disk.
  void run() {
    forwards([&](PlannedDifference& step) {
      if (step.moves() && is_in_the_way(step.source)) set_aside(step);
    });
    backwards([&](PlannedDifference& step) {
      if (step.now.state.is_leaf() && !step.moved_away && !step.then.state.is_leaf()) remove(step);
      if (step.now.state.is_directory() && !step.then.state.is_directory() && is_in_the_way(step.path))
        remove(step);
    });
    forwards([&](PlannedDifference& step) {
      if (step.then.state.is_directory() && !step.now.state.is_directory()) make_directory(step);
      if (step.then.state.is_leaf() && step.other_name.empty()) restore_file(step);
      if (step.then.state.exists()) count();
    });
    forwards([&](PlannedDifference& step) {
      if (!step.other_name.empty()) restore_link(step);
    });
    backwards([&](PlannedDifference& step) {
      if (step.then.state.is_directory()) restore_metadata(step);
      if (step.now.state.is_directory() && !step.then.state.exists() && !is_in_the_way(step.path))
        remove(step);
    });
    for (const auto& [path, modified_ns] : plan_.directory_times) {
      if (const auto directory = disk_.pin(path, 0)) set_time(descriptor_path(directory->get()), modified_ns);
    }
    if (progress_) progress_(due_.size(), due_.size());
  }

 private:
  // One end of a change, pinned.
  struct Site : Place {
    std::string path;
    Disk::SharedFd parent;
    int error = 0;

    Operation::End end() const { return {path, directory}; }
  };

  template <typename Visit>
  void forwards(Visit visit) {
    for (PlannedDifference* step : due_) {
      if (step->is_due()) visit(*step);
    }
  }

  template <typename Visit>
  void backwards(Visit visit) {
    for (auto step = due_.rbegin(); step != due_.rend(); ++step) {
      if ((*step)->is_due()) visit(**step);
    }
  }

  void count() {
    if (progress_) progress_(++done_, due_.size());
  }

  PlannedDifference* due_at(const std::string& path) const {
    const auto step = plan_.steps.find(path);
    return step != plan_.steps.end() && step->second.is_due() ? &step->second : nullptr;
  }

  // The highest directory above `path` that has to give way to a file, or "".
  std::string doomed_above(const std::string& path) const {
    std::string doomed;
    for (std::string above(parent_of(path)); due_at(above) != nullptr; above = parent_of(above)) {
      if (due_at(above)->then.state.is_leaf()) doomed = above;
    }
    return doomed;
  }

  bool is_in_the_way(const std::string& path) const {
    const PlannedDifference* step = due_at(path);
    return (step != nullptr && step->then.state.exists()) || !doomed_above(path).empty();
  }

  Site site_of(const std::string& path, mode_t access = S_IRWXU) {
    Site site{{-1, std::string(name_of(path))}, path, disk_.pin(std::string(parent_of(path)), access)};
    site.error = site.parent ? 0 : errno;
    if (site.parent) site.directory = site.parent->get();
    return site;
  }

  // The plan lets a file into a directory that is gone only by force.
  Site site_to_fill(const std::string& path) {
    Site site = site_of(path);
    if (site.error != ENOENT) return site;
    const Site parent = site_to_fill(std::string(parent_of(path)));
    if (parent.error != 0) return site;
    journal_.change({.op = Op::kCreate, .target = parent.end()}, false,
                    [&] { return error_of(mkdirat(parent.directory, parent.name.c_str(), 0755)); });
    disk_.forget(parent.path);
    return site_of(path);
  }

  static bool fail(PlannedDifference& step, const std::string& reason) {
    if (reason.empty()) return false;
    step.item.result = UndoItem::Result::kSkipped;
    step.item.reason = reason;
    return true;
  }

  // Each returns whether it was done. `to` is the second end, if there is one.
  bool change(PlannedDifference& step, Op op, const Site& site, const Site* to,
              const std::function<int()>& make) {
    int error = site.error != 0 || to == nullptr ? site.error : to->error;
    // A name that should be free is not if an earlier step failed, or somebody else is at work.
    if (error == 0 && to != nullptr && observe(*to).value_or(FileState()).exists()) error = EEXIST;
    if (error != 0) return !fail(step, error_text(error));
    const Operation operation{
        .op = op, .target = site.end(), .destination = to != nullptr ? to->end() : Operation::End()};
    return !fail(step, journal_.change(operation, step.changed_later, make));
  }

  bool move(PlannedDifference& step, const std::string& from_path, const std::string& to_path) {
    const Site from = site_of(from_path);
    const Site to = site_to_fill(to_path);
    return change(step, Op::kRename, from, &to, [&] {
      return error_of(renameat(from.directory, from.name.c_str(), to.directory, to.name.c_str()));
    });
  }

  void set_aside(PlannedDifference& step) {
    const std::string doomed = doomed_above(step.source);
    const std::string name = ".berm-undo-" + std::to_string(getpid()) + "-" + std::to_string(aside_.size());
    const std::string path = join_path(parent_of(doomed.empty() ? step.source : doomed), name);
    if (move(step, step.source, path)) aside_[step.path] = path;
  }

  bool remove(PlannedDifference& step) {
    const Site site = site_of(step.path);
    const bool directory = step.now.state.is_directory();
    const bool done = change(step, Op::kDelete, site, nullptr, [&] {
      return error_of(unlinkat(site.directory, site.name.c_str(), directory ? AT_REMOVEDIR : 0));
    });
    if (done && directory) disk_.forget(step.path);
    if (!step.then.state.exists()) count();
    return done;
  }

  bool make_room(PlannedDifference& step) {
    return !step.now.state.is_leaf() || step.moved_away || remove(step);
  }

  void make_directory(PlannedDifference& step) {
    const Site site = site_to_fill(step.path);
    change(step, Op::kCreate, site, nullptr,
           [&] { return error_of(mkdirat(site.directory, site.name.c_str(), 0700)); });
    disk_.forget(step.path);
  }

  void restore_metadata(PlannedDifference& step) {
    const Site site = site_of(step.path, S_IXUSR);
    const FileState& wanted = step.then.state;
    change(step, Op::kMetadata, site, nullptr, [&] {
      mode_t mode = 0;
      if (const int error = set_metadata(site, wanted, mode)) return error;
      if (!wanted.is_directory()) return 0;
      disk_.leave_with_mode(step.path, mode);
      if (!step.now.state.is_directory()) plan_.directory_times[step.path] = wanted.modified_ns;
      return 0;
    });
  }

  void restore_file(PlannedDifference& step) {
    std::optional<Disk::Opened> content;
    if (!step.same_content && !(content = disk_.open(step.then))) {
      fail(step, "its old version cannot be read");
      return;
    }
    if (step.source.empty()) {
      if (make_room(step)) create(step, content.value_or(Disk::Opened()).span);
      return;
    }
    if (step.moves() && !bring_back(step)) return;
    if (content) return rewrite(step, content->span);
    if (!same_metadata(disk_.look(step.path).state, step.then.state)) restore_metadata(step);
  }

  bool bring_back(PlannedDifference& step) {
    const auto aside = aside_.find(step.path);
    const std::string& from = aside != aside_.end() ? aside->second : step.source;
    if (make_room(step) && move(step, from, step.path)) return true;
    step.item.reason += "; it is at " + escaped(from);
    if (PlannedDifference* source = due_at(from)) fail(*source, "it could not be moved back");
    return false;
  }

  // The run wrote into this very file, so its other names and its readers get the old content back too.
  void rewrite(PlannedDifference& step, const Span& content) {
    const Site site = site_of(step.path, S_IXUSR);
    const FileState present = observe(site).value_or(FileState());
    const bool is_stranger = present.links > 1 && present.identity != step.then.state.identity;
    const Fd file = is_stranger ? Fd() : disk_.open_to_write(step.path);
    if (!file) {
      step.now.state = present;
      if (remove(step)) create(step, content);
      return;
    }
    change(step, Op::kWrite, site, nullptr, [&] {
      if (ftruncate(file.get(), 0) != 0) return errno;
      if (const int error = write_content(content, file.get())) return error;
      mode_t mode = 0;
      return set_metadata(site, step.then.state, mode);
    });
  }

  void create(PlannedDifference& step, const Span& content) {
    const Site site = site_to_fill(step.path);
    const FileState& wanted = step.then.state;
    const char* name = site.name.c_str();
    change(step, Op::kCreate, site, nullptr, [&] {
      int error = 0;
      if (wanted.is_file()) {
        const Fd file(openat(site.directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
        if (!file) return errno;
        error = write_content(content, file.get());
        if (error == 0 && set_plain_metadata(file.get(), wanted)) return 0;
      } else if (wanted.is_symlink()) {
        if (symlinkat(wanted.link_text.c_str(), site.directory, name) != 0) return errno;
      } else if (mknodat(site.directory, name, wanted.type() | 0600, wanted.special_device) != 0) {
        return errno;
      }
      if (error != 0) {
        unlinkat(site.directory, name, 0);
        return error;
      }
      // Some file systems have no modes or times to set. The content is what matters.
      mode_t mode = 0;
      set_metadata(site, wanted, mode);
      return 0;
    });
  }

  void restore_link(PlannedDifference& step) {
    const auto first = plan_.steps.find(step.other_name);
    if (first != plan_.steps.end() && !first->second.is_due()) {
      fail(step, "it goes with " + escaped(step.other_name) + ", which was skipped");
      return;
    }
    if (!make_room(step)) return;
    const Site from = site_of(step.other_name, S_IXUSR);
    const Site to = site_to_fill(step.path);
    const UndoItem item = step.item;
    const auto link = [&] {
      return error_of(linkat(from.directory, from.name.c_str(), to.directory, to.name.c_str(), 0));
    };
    if (change(step, Op::kLink, from, &to, link)) return;
    if (const auto content = disk_.open(step.then)) {
      step.item = item;
      create(step, content->span);
    }
  }

  Plan& plan_;
  Disk& disk_;
  UndoJournal& journal_;
  const std::function<void(size_t, size_t)>& progress_;
  std::vector<PlannedDifference*> due_;
  std::map<std::string, std::string> aside_;  // where the file that belongs at a path is waiting
  size_t done_ = 0;
};

}  // namespace

void restore(Plan& plan, Disk& disk, UndoJournal& journal,
             const std::function<void(size_t, size_t)>& progress) {
  Restorer(plan, disk, journal, progress).run();
}

}  // namespace berm
