#include "launcher/records/journal/plan.h"

#include <algorithm>
#include <deque>

#include "launcher/records/journal/repositories.h"
#include "policy/support/error.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Result = UndoItem::Result;
using Part = Repositories::Part;

Result result_of(const PlannedDifference& step) {
  if (!step.then.state.exists()) return Result::kRemoved;
  return step.moves() ? Result::kMoved : Result::kRestored;
}

class Planner {
 public:
  Planner(const History& history, const UndoOptions& options, Disk& disk)
      : history_(history),
        options_(options),
        disk_(disk),
        past_(disk, disk),
        repositories_(disk, past_, disk) {}

  Plan make() {
    const auto& chapters = history_.chapters();
    for (size_t i = chapters.size(); i-- > 0;) past_.rewind_to(chapters[i], i == 0 ? options_.to : 0);
    past_.find_other_names(history_.first().run.workspace);
    for (Difference& difference : past_.differences()) add(std::move(difference));
    link_partners();
    if (!options_.paths.empty()) select();

    for (auto& [path, step] : steps_) judge(step);
    for (const auto& [directory, unit] : units_) judge_repository(directory, unit);
    while (spread()) {
    }
    Plan plan;
    const auto is_skipped = [](const auto& each) { return each.second.item.result == Result::kSkipped; };
    if (options_.paths.empty() && std::none_of(steps_.begin(), steps_.end(), is_skipped)) {
      plan.directory_times = directory_times();
    }
    plan.steps = std::move(steps_);
    return plan;
  }

 private:
  // The steps in one git directory that are taken together or not at all.
  using Unit = std::set<std::string>;

  void add(Difference difference) {
    const Repositories::Location location = repositories_.locate(difference.path);
    if (location.part == Part::kObjects && !location.is_new && !difference.moved_away) {
      // Objects stay, and so does the fresh time that protects one from pruning.
      const bool intact = difference.source == difference.path && difference.same_content &&
                          difference.now.state.mode == difference.then.state.mode;
      if (!difference.then.state.exists() || intact) return;
    }
    const std::string path = difference.path;
    PlannedDifference& step = steps_[path] = {std::move(difference)};
    step.item = {.result = result_of(step),
                 .path = path,
                 .directory = (step.then.state.exists() ? step.then : step.now).state.is_directory(),
                 .from = step.moves() ? step.source : "",
                 .repository = location.directory};
    if (location.is_new || (location.part != Part::kNone && location.part != Part::kObjects)) {
      units_[location.directory].insert(path);
    }
  }

  // The two ends of a move, and the names of one file, stand or fall together.
  void link_partners() {
    std::map<const void*, std::string> first_names;
    const auto link = [&](const std::string& a, const std::string& b) {
      if (a == b || !steps_.contains(b)) return;
      partners_.emplace(a, b);
      partners_.emplace(b, a);
    };
    for (const auto& [path, step] : steps_) {
      if (!step.source.empty()) link(path, step.source);
      if (step.shared != nullptr) link(path, first_names.try_emplace(step.shared, path).first->second);
    }
  }

  std::vector<std::string> partners_of(const std::string& path) const {
    std::vector<std::string> paths;
    const auto [first, last] = partners_.equal_range(path);
    for (auto each = first; each != last; ++each) paths.push_back(each->second);
    return paths;
  }

  template <typename Visit>
  void for_each_beneath(const std::string& directory, Visit visit) {
    const std::string prefix = join_path(directory, "");
    for (auto at = steps_.lower_bound(prefix); at != steps_.end() && at->first.starts_with(prefix); ++at) {
      visit(at->second);
    }
  }

  void select() {
    std::set<std::string> chosen;
    std::deque<std::string> queue;
    const auto choose = [&](const std::string& path) {
      if (steps_.contains(path) && chosen.insert(path).second) queue.push_back(path);
    };
    for (const std::string& path : options_.paths) {
      bool any = steps_.contains(path);
      choose(path);
      for_each_beneath(path, [&](const PlannedDifference& step) {
        any = true;
        choose(step.path);
      });
      if (!any && !is_mentioned(path)) {
        throw Error("run " + escaped(history_.first().run.id) + " did not change " + shown(path));
      }
    }
    std::set<std::string> whole_units;
    for (; !queue.empty(); queue.pop_front()) {
      const PlannedDifference& step = steps_[queue.front()];
      for (const std::string& partner : partners_of(step.path)) choose(partner);
      const auto choose_step = [&](const PlannedDifference& each) { choose(each.path); };
      if (step.now.state.is_directory() && step.then.state.is_leaf())
        for_each_beneath(step.path, choose_step);
      // Refs need the objects that they name.
      if (!step.item.repository.empty() && repositories_.locate(step.path).part != Part::kSettings &&
          whole_units.insert(step.item.repository).second) {
        for_each_beneath(step.item.repository, choose_step);
      }
      for (std::string parent(parent_of(step.path)); step.then.state.exists(); parent = parent_of(parent)) {
        const auto above = steps_.find(parent);
        if (above == steps_.end() || above->second.now.state.is_directory()) break;
        choose(parent);
      }
    }
    std::erase_if(steps_, [&](const auto& each) { return !chosen.contains(each.first); });
    for (auto& [directory, unit] : units_) {
      std::erase_if(unit, [&](const std::string& path) { return !chosen.contains(path); });
    }
  }

  bool is_mentioned(const std::string& path) const {
    const Chapter& chapter = history_.first();
    return std::any_of(chapter.items.begin(), chapter.items.end(), [&](const Chapter::Item& item) {
      const Entry entry = chapter.entry_at(item.offset);
      const bool moves = entry.step == Step::kRename || entry.step == Step::kExchange;
      return is_within(entry.path, path) || is_within(entry.destination, path) ||
             (moves && (is_within(path, entry.path) || is_within(path, entry.destination)));
    });
  }

  std::string shown(const std::string& path) const {
    return escaped(relative_to(path, history_.first().run.workspace));
  }

  void skip(PlannedDifference& step, const std::string& reason, bool needs_force,
            Result result = Result::kSkipped) {
    if (!step.is_due()) return;
    step.item.result = result;
    step.item.reason = reason;
    step.item.needs_force = needs_force;
    stopped_.push_back(&step);
  }

  void judge(PlannedDifference& step) {
    if (disk_.is_hidden(step.path)) return skip(step, "its directory cannot be read", false);
    if (step.then.state.is_file() && !step.same_content && step.other_name.empty()) {
      const Content::Source source = step.then.content.source;
      if (source == Content::Source::kLost || source == Content::Source::kLive) {
        if (step.changed_later) return skip(step, "it changed after the run, which kept no copy", false);
        return skip(
            step, options_.to == 0 ? "no copy could be kept" : "no copy was kept at that point in a command",
            false);
      }
      if (!disk_.open(step.then)) return skip(step, "its old version was evicted or is damaged", false);
    }
    if (step.changed_later && !options_.force) skip(step, "it changed after the run", true);
  }

  void judge_repository(const std::string& directory, const Unit& unit) {
    if (options_.force || unit.empty()) return;
    std::string changed = repositories_.moved_on(directory, unit, history_.first().ended_ns);
    if (changed.empty() && repositories_.locate(*unit.begin()).is_new) changed = find_stranger(directory);
    if (changed.empty()) return;
    for (const std::string& path : unit) skip(steps_[path], shown(changed) + " changed after the run", true);
  }

  // A path beneath a directory that no step accounts for and that appeared after the run, or "".
  std::string find_stranger(const std::string& directory) {
    for (const std::string& name : disk_.names_in(directory)) {
      std::string path = join_path(directory, name);
      const auto step = steps_.find(path);
      if (step == steps_.end() && disk_.look(path).state.changed_ns >= history_.first().ended_ns) return path;
      if (step == steps_.end() || !step->second.now.state.is_directory()) continue;
      if (std::string stranger = find_stranger(path); !stranger.empty()) return stranger;
    }
    return "";
  }

  // Stops what depends on a stopped step. Returns whether that may have stopped more.
  bool spread() {
    while (!stopped_.empty()) {
      const PlannedDifference& step = *stopped_.back();
      stopped_.pop_back();
      if (step.item.result != Result::kSkipped) continue;
      const std::string reason = "it goes with " + shown(step.path) + ", which was skipped";
      for (const std::string& path : partners_of(step.path)) {
        const auto partner = steps_.find(path);
        if (partner != steps_.end() && !(step.item.directory && partner->second.item.directory)) {
          skip(partner->second, reason, step.item.needs_force);
        }
      }
      if (step.item.repository.empty() || step.item.directory) continue;
      const Repositories::Location location = repositories_.locate(step.path);
      if (location.is_new || location.part == Part::kRefs || location.part == Part::kObjects) {
        for (const std::string& path : std::exchange(units_[location.directory], {})) {
          skip(steps_[path], reason, step.item.needs_force);
        }
      }
    }
    for (auto& [path, step] : steps_) check_parent(step);
    for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) check_emptied(step->second);
    return !stopped_.empty();
  }

  void check_parent(PlannedDifference& step) {
    if (!step.is_due() || !step.then.state.exists() || step.now.state.exists()) return;
    for (std::string parent(parent_of(step.path));; parent = parent_of(parent)) {
      const auto above = steps_.find(parent);
      const bool planned = above != steps_.end();
      if (planned && above->second.is_due() && above->second.then.state.is_directory()) return;
      const FileState state = disk_.look(parent).state;
      if (state.is_directory()) return;
      if (planned && !above->second.is_due()) {
        return skip(step, "it goes with " + shown(parent) + ", which was skipped",
                    above->second.item.needs_force);
      }
      if (state.exists()) return skip(step, shown(parent) + " is no longer a directory", false);
      if (!options_.force) return skip(step, shown(parent) + " was removed after the run", true);
    }
  }

  // Nothing that the run is not known to have made is ever removed, even by force.
  void check_emptied(PlannedDifference& step) {
    if (!step.is_due() || !step.now.state.is_directory() || step.then.state.is_directory()) return;
    std::string leftover;
    for (const std::string& name : disk_.names_in(step.path)) {
      const std::string path = join_path(step.path, name);
      const auto inside = steps_.find(path);
      if (inside != steps_.end() && inside->second.is_due()) continue;
      if (inside != steps_.end() && inside->second.item.result == Result::kSkipped) {
        return skip(step, "it holds " + shown(path) + ", which was skipped", inside->second.item.needs_force);
      }
      if (inside == steps_.end() && !options_.force && options_.paths.empty() &&
          disk_.look(path).state.changed_ns >= history_.first().ended_ns) {
        return skip(step, shown(path) + " was added or changed after the run", false);
      }
      leftover = path;
    }
    if (leftover.empty()) return;
    skip(step, "it holds " + shown(leftover) + ", which is not the journal's to remove", false,
         step.then.state.exists() ? Result::kSkipped : Result::kLeft);
  }

  // An old time on a directory whose entries someone else has changed would hide that from caches.
  std::map<std::string, int64_t> directory_times() {
    std::map<std::string, int64_t> times = past_.directory_times();
    const auto ended = static_cast<int64_t>(history_.chapters().back().ended_ns);
    std::erase_if(times, [&](const auto& each) {
      const int64_t now = disk_.look(each.first).state.modified_ns;
      return now > ended || !is_within(each.first, history_.first().run.workspace) ||
             repositories_.locate(each.first).part == Part::kObjects;
    });
    return times;
  }

  const History& history_;
  const UndoOptions& options_;
  Disk& disk_;
  Past past_;
  Repositories repositories_;
  std::map<std::string, PlannedDifference> steps_;
  std::multimap<std::string, std::string> partners_;
  std::map<std::string, Unit> units_;
  std::vector<PlannedDifference*> stopped_;
};

}  // namespace

Plan plan_undo(const History& history, const UndoOptions& options, Disk& disk) {
  return Planner(history, options, disk).make();
}

}  // namespace berm
