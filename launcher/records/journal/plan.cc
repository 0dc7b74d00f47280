#include "launcher/records/journal/plan.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "launcher/records/journal/other_runs.h"
#include "launcher/records/journal/planner.h"
#include "policy/support/error.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Result = UndoItem::Result;

const char* reason_for(Meddler meddler) {
  return meddler == Meddler::kNewcomer  ? "something new has taken its old place; remove that and undo again"
         : meddler == Meddler::kCommand ? "another command has changed it too"
         : meddler == Meddler::kDuring  ? "someone else changed it during the run"
                                        : "it changed after the run";
}

}  // namespace

void PlannedDifference::skip(std::string reason, bool needs_force) {
  result = Result::kSkipped;
  obstacle = std::make_unique<Obstacle>(Obstacle{std::move(reason), needs_force});
}

Steps::iterator Steps::from(std::string_view path) {
  return std::partition_point(begin(), end(),
                              [&](const PlannedDifference& step) { return step.path < path; });
}

PlannedDifference* Steps::at_path(std::string_view path) {
  const auto step = from(path);
  return step != end() && step->path == path ? &*step : nullptr;
}

std::pair<Steps::iterator, Steps::iterator> Steps::beneath(std::string_view directory) {
  std::string prefix = join_path(directory, "");
  const auto first = from(prefix);
  ++prefix.back();
  return {first, from(prefix)};
}

bool is_in_scope(const History& history, const Item& item, const UndoOptions& options) {
  if (item.seq < options.to) return false;
  if (!options.command) return true;
  return options.command ==
         (item.chapter == 0 ? history.entry_of(item).command : history.chapter_of(item).run.scope.command);
}

Planner::Planner(const History& history, const UndoOptions& options, Disk& disk, UndoPlan& plan)
    : history_(history),
      options_(options),
      disk_(disk),
      plan_(plan),
      steps_(plan.steps),
      past_(*plan.past),
      repositories_(disk, past_, disk) {}

void Planner::make() {
  rewind();
  past_.find_other_names(history_.workspace());
  past_.for_each_difference([&](const Difference& difference) { add(difference); });
  find_databases();
  link_steps();
  if (!options_.paths.empty()) select();

  judge_units();
  for (PlannedDifference& step : steps_) judge(step);
  name_other_runs(history_, steps_);
  while (spread()) {
  }
  // While the run goes on there is no telling who else has used a directory.
  if (options_.paths.empty() && !history_.first().live &&
      std::none_of(steps_.begin(), steps_.end(), std::mem_fn(&PlannedDifference::is_skipped))) {
    plan_.directory_times = directory_times();
  }
}

void Planner::rewind() {
  // What the command moved out of scratch may be an earlier one's work.
  if (options_.command) past_.return_own_work();
  const std::deque<Item>& items = history_.items();
  const auto is_chosen = [&](const Item& item) { return is_in_scope(history_, item, options_); };
  const auto first = std::find_if(items.begin(), items.end(), is_chosen);
  for (auto item = items.rbegin(); item.base() != first; ++item) {
    if (item->seq < options_.to) continue;
    item->is_imprint || is_chosen(*item) ? past_.rewind(*item) : past_.pass_over(*item);
  }
}

void Planner::add(const Difference& difference) {
  if (difference.was_undone && !options_.force && !difference.moves() && !difference.moved_away) return;
  const Repositories::Location location = repositories_.locate(difference.path.text());
  const PackedFile& then = *difference.then;
  if (location.part == Part::kObjects && !location.is_new && !difference.moved_away) {
    // Objects stay, and so does the fresh time that protects one from pruning.
    const bool intact =
        difference.source == difference.path && difference.same_content && difference.now.mode == then.mode;
    if (!then.exists() || intact) return;
  }
  PlannedDifference& step = steps_.emplace_back(PlannedDifference{difference});
  step.result = !then.exists() ? Result::kRemoved : step.moves() ? Result::kMoved : Result::kRestored;
  step.directory = then.exists() ? then.is_directory() : step.now.is_directory();
  if (!location.directory.empty()) step.repository = &*plan_.repositories.insert(location.directory).first;
}

// The two ends of a move, the names of one file and the files of a database stand or fall together.
void Planner::link_steps() {
  partners_.clear();
  repository_units_.clear();
  const auto link = [&](PlannedDifference* a, PlannedDifference* b) {
    if (a != b && b != nullptr) partners_.insert(partners_.end(), {{a, b}, {b, a}});
  };
  std::unordered_map<uint32_t, PlannedDifference*> first_names;
  for (PlannedDifference& step : steps_) {
    if (step.source && step.source != step.path) link(&step, steps_.at_path(step.source.text()));
    if (step.shared != 0) link(&step, first_names.try_emplace(step.shared, &step).first->second);
    if (step.repository == nullptr) continue;
    const Repositories::Location location = repositories_.locate(step.path.text());
    if (location.is_new || location.part != Part::kObjects)
      repository_units_[location.directory].push_back(&step);
  }
  for (const std::string& path : databases_) {
    const Unit files = steps_of_database(path);
    for (PlannedDifference* file : files) link(file, files.front());
  }
  std::sort(partners_.begin(), partners_.end());
}

Planner::Unit Planner::partners_of(PlannedDifference& step) const {
  Unit partners;
  for (auto each = std::lower_bound(partners_.begin(), partners_.end(), Partners{&step, nullptr});
       each != partners_.end() && each->first == &step; ++each) {
    partners.push_back(each->second);
  }
  return partners;
}

void Planner::select() {
  std::unordered_set<const PlannedDifference*> chosen;
  std::deque<PlannedDifference*> queue;
  const auto choose = [&](PlannedDifference* step) {
    if (step != nullptr && chosen.insert(step).second) queue.push_back(step);
    return step != nullptr;
  };
  const auto choose_beneath = [&](const std::string& directory) {
    const auto [first, last] = steps_.beneath(directory);
    std::for_each(first, last, [&](PlannedDifference& step) { choose(&step); });
    return first != last;
  };
  for (const std::string& path : options_.paths) {
    const bool any = choose(steps_.at_path(path));
    if (!choose_beneath(path) && !any && !is_mentioned(path))
      throw Error("run " + escaped(history_.first().run.id) + " did not change " + shown(path));
    if (databases_.contains(path)) std::ranges::for_each(steps_of_database(path), choose);
  }
  std::set<const std::string*> whole_units;
  for (; !queue.empty(); queue.pop_front()) {
    PlannedDifference& step = *queue.front();
    const std::string path = step.path.text();
    std::ranges::for_each(partners_of(step), choose);
    if (step.now.is_directory() && step.then->is_leaf()) choose_beneath(path);
    // Refs need the objects that they name.
    if (step.repository != nullptr && repositories_.locate(path).part != Part::kSettings &&
        whole_units.insert(step.repository).second) {
      choose_beneath(*step.repository);
    }
    for (std::string_view parent = parent_of(path); step.then->exists(); parent = parent_of(parent)) {
      PlannedDifference* above = steps_.at_path(parent);
      if (above == nullptr || above->now.is_directory()) break;
      choose(above);
    }
  }
  std::erase_if(steps_, [&](const PlannedDifference& step) { return !chosen.contains(&step); });
  link_steps();
}

bool Planner::is_mentioned(const std::string& path) const {
  if (!history_.gone({.paths = {path}}).empty()) return true;
  return std::any_of(history_.items().begin(), history_.items().end(), [&](const Item& item) {
    if (item.chapter != 0 || item.is_imprint) return false;
    const Entry entry = history_.entry_of(item);
    const bool moves =
        entry.step == Step::kRename || entry.step == Step::kExchange || entry.step == Step::kArrive;
    return is_within(entry.path, path) || is_within(entry.destination, path) ||
           (moves && (is_within(path, entry.path) || is_within(path, entry.destination)));
  });
}

std::string Planner::shown(const std::string& path) const {
  return escaped(relative_to(path, history_.workspace()));
}

void Planner::skip(PlannedDifference& step, const std::string& reason, bool needs_force) {
  if (!step.is_due()) return;
  step.skip(reason, needs_force);
  stopped_.push_back(&step);
}

void Planner::judge(PlannedDifference& step) {
  const std::string path = step.path.text();
  if (disk_.is_hidden(path)) return skip(step, "its directory cannot be read", false);
  const bool rewrites = step.then->is_file() && !step.same_content;
  if (rewrites && !step.other_name) {
    const File then = step.then->unpacked();
    const Content& content = then.content;
    const bool is_live = content.source == Content::Source::kLive;
    // What others have rewritten need not begin as it did.
    const bool unsure = content.is_start && content.start_digest == 0 && step.is_meddled();
    const bool lost =
        content.source == Content::Source::kLost || unsure || (is_live && !(content.is_start && step.source));
    if (lost || !disk_.open(then)) {
      return skip(step,
                  !lost && !is_live   ? "its old version was evicted or is damaged"
                  : step.is_meddled() ? std::string(reason_for(step.meddler)) + ", which kept no copy"
                  : !lost             ? "only its length was kept, and more than its end has changed"
                  : options_.to == 0  ? "no copy could be kept"
                                      : "no copy was kept at that point in a command",
                  false);
    }
  }
  if (options_.force || !step.is_due()) return;
  if (step.is_meddled()) return skip(step, reason_for(step.meddler), true);
  // What it wrote next would go into the old content, or nowhere.
  const bool replaces = step.now.is_file() && !step.moved_away && step.source != step.path;
  if ((replaces && disk_.writers(path) == Writers::kSome) ||
      (rewrites && step.source && disk_.writers(step.source.text()) == Writers::kSome)) {
    skip(step, "a process has it open for writing", true);
  }
}

// Stops what depends on a stopped step. Returns whether that may have stopped more.
bool Planner::spread() {
  while (!stopped_.empty()) {
    PlannedDifference& step = *stopped_.back();
    stopped_.pop_back();
    if (!step.is_skipped()) continue;
    const std::string reason = "it goes with " + shown(step.path.text()) + ", which was skipped";
    const bool needs_force = step.obstacle->needs_force;
    for (PlannedDifference* partner : partners_of(step)) {
      if (!step.directory || !partner->directory) skip(*partner, reason, needs_force);
    }
    if (step.repository == nullptr || step.directory) continue;
    const Repositories::Location location = repositories_.locate(step.path.text());
    if (location.is_new || location.part == Part::kRefs || location.part == Part::kObjects) {
      for (PlannedDifference* each : std::exchange(repository_units_[location.directory], {}))
        skip(*each, reason, needs_force);
    }
  }
  for (PlannedDifference& step : steps_) check_parent(step);
  std::for_each(steps_.rbegin(), steps_.rend(), [&](PlannedDifference& step) { check_emptied(step); });
  keep_returned_files();
  return !stopped_.empty();
}

// A file that went into scratch and came back is, to the journal, one that was deleted and another that was
// made.
void Planner::keep_returned_files() {
  std::map<Identity, const PlannedDifference*> unrestored;
  for (const PlannedDifference& step : steps_) {
    if (step.is_skipped() && step.then->is_leaf() && !step.source)
      unrestored.emplace(step.then->unpacked().state.identity, &step);
  }
  // What somebody else had put at a skipped path is not that path's old file, and must stay too.
  const auto is_contested = [](const PlannedDifference& step) {
    return step.is_skipped() && step.is_meddled();
  };
  if (std::any_of(steps_.begin(), steps_.end(), is_contested)) {
    for (const Item& item : history_.items()) {
      if (item.is_imprint || item.chapter != 0) continue;
      const Entry entry = history_.entry_of(item);
      const PlannedDifference* step = entry.step == Step::kDelete ? steps_.at_path(entry.path) : nullptr;
      if (step != nullptr && is_contested(*step) && entry.state.links == 1)
        unrestored.emplace(entry.state.identity, step);
    }
  }
  if (unrestored.empty()) return;
  for (PlannedDifference& step : steps_) {
    if (!step.is_due() || !step.now.is_leaf() || step.moved_away || step.source == step.path) continue;
    const Identity identity = disk_.look(step.path.text()).state.identity;
    // An inode's number alone is soon used again.
    const auto other = identity.born_ns != 0 ? unrestored.find(identity) : unrestored.end();
    if (other == unrestored.end()) continue;
    skip(step, "it goes with " + shown(other->second->path.text()) + ", which was skipped",
         other->second->obstacle->needs_force);
  }
}

void Planner::check_parent(PlannedDifference& step) {
  if (!step.is_due() || !step.then->exists() || step.now.exists()) return;
  for (std::string parent(parent_of(step.path.text()));; parent = parent_of(parent)) {
    const PlannedDifference* above = steps_.at_path(parent);
    if (above != nullptr && above->is_due() && above->then->is_directory()) return;
    const FileState state = disk_.look(parent).state;
    if (state.is_directory()) return;
    if (above != nullptr && !above->is_due())
      return skip(step, "it goes with " + shown(parent) + ", which was skipped",
                  above->obstacle->needs_force);
    if (state.exists()) return skip(step, shown(parent) + " is no longer a directory", false);
    if (!options_.force) return skip(step, shown(parent) + " was removed after the run", true);
  }
}

// Nothing that the run is not known to have made is ever removed, even by force.
void Planner::check_emptied(PlannedDifference& step) {
  if (!step.is_due() || !step.now.is_directory() || step.then->is_directory()) return;
  const std::string directory = step.path.text();
  std::string leftover;
  for (const std::string& name : disk_.names_in(directory)) {
    const std::string path = join_path(directory, name);
    const PlannedDifference* inside = steps_.at_path(path);
    if (inside != nullptr && inside->is_due()) continue;
    if (inside != nullptr && inside->is_skipped())
      return skip(step, "it holds " + shown(path) + ", which was skipped", inside->obstacle->needs_force);
    if (inside == nullptr && !options_.force && options_.paths.empty() &&
        disk_.look(path).state.changed_ns >= history_.first().ended_ns) {
      return skip(step, shown(path) + " was added or changed after the run", false);
    }
    leftover = path;
  }
  if (leftover.empty()) return;
  skip(step, "it holds " + shown(leftover) + ", which is not the journal's to remove", false);
  if (!step.then->exists()) step.result = Result::kLeft;
}

// An old time on a directory whose entries someone else has changed would hide that from caches.
std::map<std::string, int64_t> Planner::directory_times() {
  std::map<std::string, int64_t> times = past_.directory_times();
  const auto ended =
      static_cast<int64_t>(std::max(history_.first().ended_ns, history_.chapters().back().ended_ns));
  std::erase_if(times, [&](const auto& each) {
    const int64_t now = disk_.look(each.first).state.modified_ns;
    return now > ended || !is_within(each.first, history_.workspace()) ||
           repositories_.locate(each.first).part == Part::kObjects;
  });
  return times;
}

void plan_undo(const History& history, const UndoOptions& options, Disk& disk, UndoPlan& plan) {
  plan.past = std::make_unique<Past>(history, disk, disk, plan.paths);
  Planner(history, options, disk, plan).make();
}

}  // namespace berm
