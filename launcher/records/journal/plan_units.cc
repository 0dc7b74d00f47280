// How a Planner keeps databases and repositories whole.

#include <algorithm>

#include "launcher/records/journal/database.h"
#include "launcher/records/journal/planner.h"
#include "policy/support/paths.h"

namespace berm {

void Planner::find_databases() {
  const auto is_one = [&](const File& file) {
    const auto opened = may_belong_to_database("", file.state) ? disk_.open(file) : std::nullopt;
    return opened && is_database(opened->extent);
  };
  for (const PlannedDifference& step : steps_) {
    const std::string path = database_of(step.path.text());
    const bool is_main = step.path == path;
    if (is_main && step.then->is_file()
            ? is_one(step.then->unpacked())
            : (!is_main || step.now.is_file()) && (is_one(disk_.look(path)) || is_one(past_.look(path)))) {
      databases_.insert(path);
    }
  }
  if (!options_.force) return;
  // A log that was begun later would be played over the old pages.
  static const PackedFile kAbsent;
  for (const std::string& database : databases_) {
    const PlannedDifference* main = steps_.at_path(database);
    if (main == nullptr || main->same_content) continue;
    for (const std::string_view suffix : kDatabaseSuffixes) {
      const std::string path = database + std::string(suffix);
      const FileState state = disk_.look(path).state;
      if (!state.is_file() || steps_.at_path(path) != nullptr || state.changed_ns < history_.first().ended_ns)
        continue;
      const Difference log{
          .path = plan_.paths.add(path), .then = &kAbsent, .now = state, .meddler = Meddler::kAfter};
      steps_.insert(steps_.from(path), {log, UndoItem::Result::kRemoved});
    }
  }
}

Planner::Unit Planner::steps_of_database(const std::string& path) {
  Unit files;
  for (const std::string_view suffix : kDatabaseSuffixes) {
    if (PlannedDifference* step = steps_.at_path(path + std::string(suffix))) files.push_back(step);
  }
  return files;
}

// For each database and git directory, when the first of the changes that are taken back was made. Whatever
// else has changed in it since then is somebody else's work.
std::map<std::string, uint64_t> Planner::first_changes() {
  std::map<std::string, uint64_t> times;
  for (const Item& item : history_.items()) {
    if (times.size() == databases_.size() + repository_units_.size()) break;
    if (item.is_imprint || item.chapter != 0 || !is_in_scope(history_, item, options_)) continue;
    const Entry entry = history_.entry_of(item);
    for (const std::string& path : {entry.path, entry.destination}) {
      if (entry.time_ns == 0 || path.empty()) continue;
      if (databases_.contains(database_of(path))) times.try_emplace(database_of(path), entry.time_ns);
      const PlannedDifference* step = steps_.at_path(path);
      if (step != nullptr && step->repository != nullptr && repository_units_.contains(*step->repository))
        times.try_emplace(*step->repository, entry.time_ns);
    }
  }
  return times;
}

void Planner::judge_units() {
  std::map<std::string, uint64_t> times = first_changes();
  const auto since = [&](const std::string& path) {
    return times.try_emplace(path, history_.first().ended_ns).first->second;
  };
  for (const std::string& path : databases_) judge_database(path, since(path));
  for (const auto& [directory, unit] : repository_units_) judge_repository(directory, unit, since(directory));
}

// Force does not lift what could only end in a corrupt database.
void Planner::judge_database(const std::string& path, uint64_t since_ns) {
  const Unit files = steps_of_database(path);
  const auto skip_all = [&](const std::string& reason, bool needs_force) {
    for (PlannedDifference* file : files) skip(*file, reason, needs_force);
  };
  for (const std::string_view suffix : kDatabaseSuffixes) {
    if (disk_.writers(path + std::string(suffix)) == Writers::kSome)
      return skip_all("a process has the database " + shown(path) + " open; try again once it has ended",
                      false);
  }
  for (const std::string_view suffix : kDatabaseSuffixes) {
    const std::string file = path + std::string(suffix);
    const FileState state = disk_.look(file).state;
    // Readers rewrite the -shm file, which holds no data.
    if (suffix == "-shm" || state.size == 0 || steps_.at_path(file) != nullptr ||
        state.modified_ns < static_cast<int64_t>(since_ns)) {
      continue;
    }
    if (suffix.empty() || !options_.force)
      return skip_all("it goes with " + shown(file) + ", which someone else has changed", !suffix.empty());
  }
}

void Planner::judge_repository(const std::string& directory, const Unit& unit, uint64_t since_ns) {
  if (options_.force || unit.empty()) return;
  std::string changed = repositories_.moved_on(
      directory, [&](const std::string& path) { return steps_.at_path(path) != nullptr; }, since_ns);
  if (changed.empty() && repositories_.locate(unit.front()->path.text()).is_new)
    changed = find_stranger(directory, since_ns);
  if (changed.empty()) return;
  const bool after = disk_.look(changed).state.changed_ns >= history_.first().ended_ns;
  for (PlannedDifference* step : unit) {
    if (!step->is_meddled())
      skip(*step, shown(changed) + (after ? " changed after the run" : " has been changed by someone else"),
           true);
  }
}

// A path beneath a directory that no step accounts for and that has appeared since, or "".
std::string Planner::find_stranger(const std::string& directory, uint64_t since_ns) {
  for (const std::string& name : disk_.names_in(directory)) {
    std::string path = join_path(directory, name);
    const PlannedDifference* step = steps_.at_path(path);
    if (step == nullptr && disk_.look(path).state.changed_ns >= since_ns) return path;
    if (step == nullptr || !step->now.is_directory()) continue;
    if (std::string stranger = find_stranger(path, since_ns); !stranger.empty()) return stranger;
  }
  return "";
}

}  // namespace berm
