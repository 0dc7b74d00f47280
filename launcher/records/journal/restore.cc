#include "launcher/records/journal/restore.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "launcher/records/journal/remake.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

class Restorer {
 public:
  Restorer(UndoPlan& plan, Disk& disk, UndoJournal& journal,
           const std::function<void(size_t, size_t)>& progress)
      : plan_(plan), disk_(disk), journal_(journal), progress_(progress) {
    for (PlannedDifference& step : plan.steps) {
      if (step.is_due()) due_.push_back(&step);
    }
  }

  // Files are removed before any is written, in case the run filled the disk.
  void run() {
    forwards([&](PlannedDifference& step) {
      if (step.moves() && is_in_the_way(step.source.text())) set_aside(step);
    });
    backwards([&](PlannedDifference& step) {
      if (step.now.is_leaf() && !step.moved_away && !step.then->is_leaf()) remove(step);
      if (step.now.is_directory() && !step.then->is_directory() && is_in_the_way(step.path.text()))
        remove(step);
    });
    forwards([&](PlannedDifference& step) {
      if (step.then->is_directory() && !step.now.is_directory()) make_directory(step);
      if (step.then->is_leaf() && !step.other_name) restore_file(step);
      if (step.then->exists()) count();
    });
    forwards([&](PlannedDifference& step) {
      if (step.other_name) restore_link(step);
    });
    backwards([&](PlannedDifference& step) {
      if (step.then->is_directory()) restore_metadata(step);
      if (step.now.is_directory() && !step.then->exists() && !is_in_the_way(step.path.text())) remove(step);
    });
    for (const auto& [path, modified_ns] : plan_.directory_times) {
      if (const auto directory = disk_.pin(path, 0)) set_time(descriptor_path(directory->get()), modified_ns);
    }
    if (progress_) progress_(due_.size(), due_.size());
  }

 private:
  // One end of a change, pinned.
  struct Site : FileAt {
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
    PlannedDifference* step = plan_.steps.at_path(path);
    return step != nullptr && step->is_due() ? step : nullptr;
  }

  // The highest directory above `path` that has to give way to a file, or "".
  std::string doomed_above(const std::string& path) const {
    std::string doomed;
    for (std::string above(parent_of(path)); due_at(above) != nullptr; above = parent_of(above)) {
      if (due_at(above)->then->is_leaf()) doomed = above;
    }
    return doomed;
  }

  bool is_in_the_way(const std::string& path) const {
    const PlannedDifference* step = due_at(path);
    return (step != nullptr && step->then->exists()) || !doomed_above(path).empty();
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
    step.skip(reason);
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
    return !fail(step, journal_.change(operation, step.is_meddled(), make));
  }

  bool move(PlannedDifference& step, const std::string& from_path, const std::string& to_path) {
    const Site from = site_of(from_path);
    const Site to = site_to_fill(to_path);
    return change(step, Op::kRename, from, &to, [&] {
      return error_of(renameat(from.directory, from.name.c_str(), to.directory, to.name.c_str()));
    });
  }

  void set_aside(PlannedDifference& step) {
    const std::string doomed = doomed_above(step.source.text());
    const std::string name = ".berm-undo-" + std::to_string(getpid()) + "-" + std::to_string(aside_.size());
    const std::string path = join_path(parent_of(doomed.empty() ? step.source.text() : doomed), name);
    if (move(step, step.source.text(), path)) aside_[&step] = plan_.paths.add(path);
  }

  bool remove(PlannedDifference& step) {
    const Site site = site_of(step.path.text());
    const bool directory = step.now.is_directory();
    const bool done = change(step, Op::kDelete, site, nullptr, [&] {
      return error_of(unlinkat(site.directory, site.name.c_str(), directory ? AT_REMOVEDIR : 0));
    });
    if (done && directory) disk_.forget(step.path.text());
    if (!step.then->exists()) count();
    return done;
  }

  bool make_room(PlannedDifference& step) { return !step.now.is_leaf() || step.moved_away || remove(step); }

  void make_directory(PlannedDifference& step) {
    const Site site = site_to_fill(step.path.text());
    change(step, Op::kCreate, site, nullptr,
           [&] { return error_of(mkdirat(site.directory, site.name.c_str(), 0700)); });
    disk_.forget(step.path.text());
  }

  void restore_metadata(PlannedDifference& step) {
    const Site site = site_of(step.path.text(), S_IXUSR);
    const FileState wanted = step.then->unpacked().state;
    change(step, Op::kMetadata, site, nullptr, [&] {
      mode_t mode = 0;
      if (const int error = set_metadata(site, wanted, mode)) return error;
      if (!wanted.is_directory()) return 0;
      disk_.leave_with_mode(step.path.text(), mode);
      if (!step.now.is_directory()) plan_.directory_times[step.path.text()] = wanted.modified_ns;
      return 0;
    });
  }

  std::optional<Disk::Opened> open_old(PlannedDifference& step, File then) {
    const auto aside = aside_.find(&step);
    if (aside != aside_.end()) then.content.path = aside->second.text();
    return disk_.open(then);
  }

  // What this undo has kept of the run's files is worth less than what it is bringing back.
  int with_room(uint64_t bytes, const std::function<int()>& attempt) {
    int error = attempt();
    while ((error == ENOSPC || error == EDQUOT) && journal_.free_room(std::max<uint64_t>(bytes, 1)))
      error = attempt();
    return error;
  }

  void restore_file(PlannedDifference& step) {
    std::optional<Disk::Opened> content;
    const File then = step.then->unpacked();
    if (!step.same_content && !(content = open_old(step, then))) {
      fail(step, "its old version cannot be read");
      return;
    }
    if (!step.source) {
      if (make_room(step)) create(step, content.value_or(Disk::Opened()).extent);
      return;
    }
    if (step.moves() && crosses_mounts(step)) return carry_back(step, then);
    if (step.moves() && !bring_back(step)) return;
    if (content) return rewrite(step, content->extent);
    if (!same_metadata(disk_.look(step.path.text()).state, then.state)) restore_metadata(step);
  }

  std::string whereabouts(const PlannedDifference& step) const {
    const auto aside = aside_.find(&step);
    return aside != aside_.end() ? aside->second.text() : step.source.text();
  }

  void note_stranded(PlannedDifference& step) {
    step.obstacle->reason += "; it is at " + escaped(whereabouts(step));
    if (PlannedDifference* source = due_at(whereabouts(step))) fail(*source, "it could not be moved back");
  }

  bool bring_back(PlannedDifference& step) {
    if (make_room(step) && move(step, whereabouts(step), step.path.text())) return true;
    note_stranded(step);
    return false;
  }

  // Between two mounts, the kernel answers EXDEV before it looks at the names.
  bool crosses_mounts(const PlannedDifference& step) {
    const Site from = site_of(whereabouts(step));
    const Site to = site_to_fill(step.path.text());
    return renameat(from.directory, ".", to.directory, ".") != 0 && errno == EXDEV;
  }

  void carry_back(PlannedDifference& step, const File& then) {
    const auto content = open_old(step, then);
    if (!content) fail(step, "its old version cannot be read");
    if (content && make_room(step)) create(step, content->extent);
    if (!step.is_due()) return note_stranded(step);
    const Site from = site_of(whereabouts(step));
    change(step, Op::kDelete, from, nullptr,
           [&] { return error_of(unlinkat(from.directory, from.name.c_str(), 0)); });
  }

  // The run wrote into this very file, so its other names and its readers get the old content back too.
  void rewrite(PlannedDifference& step, const Extent& content) {
    const Site site = site_of(step.path.text(), S_IXUSR);
    const FileState wanted = step.then->unpacked().state;
    const FileState present = observe(site).value_or(FileState());
    const bool is_stranger = present.links > 1 && present.identity != wanted.identity;
    const Fd file = is_stranger ? Fd() : disk_.open_to_write(site.path);
    if (!file) {
      step.now = present;
      if (remove(step)) create(step, content);
      return;
    }
    const bool shortens = observe({content.fd, ""}).value_or(FileState()).identity == present.identity;
    bool emptied = false;
    change(step, Op::kWrite, site, nullptr, [&] {
      const int error =
          shortens ? error_of(ftruncate(file.get(), static_cast<off_t>(content.size)))
                   : with_room(content.size, [&] { return overwrite(content, file.get(), emptied); });
      mode_t mode = 0;
      return error != 0 ? error : set_metadata(site, wanted, mode);
    });
    if (emptied && !step.is_due()) step.obstacle->reason += "; it is empty until an undo succeeds";
  }

  void create(PlannedDifference& step, const Extent& content) {
    const Site site = site_to_fill(step.path.text());
    const File then = step.then->unpacked();
    change(step, Op::kCreate, site, nullptr, [&] {
      const int error = with_room(content.size, [&] { return make_file(site, then.state, content); });
      return (error == ENOSPC || error == EDQUOT) && take_from_store(site, then) ? 0 : error;
    });
  }

  void restore_link(PlannedDifference& step) {
    const std::string other_name = step.other_name.text();
    if (const PlannedDifference* first = plan_.steps.at_path(other_name);
        first != nullptr && !first->is_due()) {
      fail(step, "it goes with " + escaped(other_name) + ", which was skipped");
      return;
    }
    if (!make_room(step)) return;
    const Site from = site_of(other_name, S_IXUSR);
    const Site to = site_to_fill(step.path.text());
    const auto link = [&] {
      return error_of(linkat(from.directory, from.name.c_str(), to.directory, to.name.c_str(), 0));
    };
    if (change(step, Op::kLink, from, &to, link)) return;
    if (const auto content = disk_.open(step.then->unpacked())) {
      step.result = UndoItem::Result::kRestored;
      create(step, content->extent);
    }
  }

  UndoPlan& plan_;
  Disk& disk_;
  UndoJournal& journal_;
  const std::function<void(size_t, size_t)>& progress_;
  std::vector<PlannedDifference*> due_;
  std::map<const PlannedDifference*, ShortPath> aside_;  // where the file that belongs at a path is waiting
  size_t done_ = 0;
};

}  // namespace

void restore(UndoPlan& plan, Disk& disk, UndoJournal& journal,
             const std::function<void(size_t, size_t)>& progress) {
  Restorer(plan, disk, journal, progress).run();
}

}  // namespace berm
