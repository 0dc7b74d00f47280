#include "launcher/records/journal/other_runs.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "policy/support/error.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

struct Made {
  uint64_t time_ns = 0;
  uint64_t seq = 0;
};

using Changes = std::unordered_map<PlannedDifference*, std::vector<Made>>;

bool is_blocked(const PlannedDifference& step) {
  return step.is_skipped() && step.meddler > Meddler::kCommand;
}

// A run's changes to the blocked paths, oldest first, less those that have been undone.
Changes standing_changes(const History& history, Steps& steps) {
  Changes changes;
  for (const Item& item : history.items()) {
    const RunRecord& run = history.chapter_of(item).run;
    if (item.is_imprint || (item.chapter != 0 && run.undoes != history.first().run.id)) continue;
    const Entry entry = history.entry_of(item);
    const auto note = [&](PlannedDifference& step) {
      if (!is_blocked(step)) return;
      if (item.chapter == 0)
        return changes[&step].push_back({std::max(entry.time_ns, run.started_ns), item.seq});
      std::erase_if(changes[&step], [&](const Made& made) { return made.seq >= run.scope.to; });
    };
    for (const std::string& path : {entry.path, entry.destination}) {
      if (path.empty() || entry.step == Step::kDirectoryTime) continue;
      if (PlannedDifference* step = steps.at_path(path)) note(*step);
      if (entry.step != Step::kRename) continue;
      const auto [first, last] = steps.beneath(path);
      std::for_each(first, last, note);
    }
  }
  return changes;
}

bool may_have_met(const RunRecord& other, const History& history) {
  const RunRecord& run = history.first().run;
  return other.id != run.id && other.id != run.undoes && other.undoes.empty() &&
         (!other.exit_code || other.ended_ns >= run.started_ns) &&
         (is_within(other.workspace, history.workspace()) || is_within(history.workspace(), other.workspace));
}

}  // namespace

void name_other_runs(const History& history, Steps& steps) {
  if (std::none_of(steps.begin(), steps.end(), is_blocked)) return;
  std::unordered_map<PlannedDifference*, std::pair<uint64_t, std::string>> newest;
  for (const RunRecord& other : list_runs()) {
    if (!may_have_met(other, history)) continue;
    try {
      for (const auto& [step, made] : standing_changes(History(other, History::Purpose::kRead), steps)) {
        if (!made.empty()) newest[step] = std::max(newest[step], {made.back().time_ns, other.id});
      }
    } catch (const Error&) {
      continue;  // a run that cannot be read cannot be undone either
    }
  }
  if (newest.empty()) return;
  for (const auto& [step, own] : standing_changes(history, steps)) {
    const auto other = newest.find(step);
    if (other == newest.end() || own.empty() || other->second.first < own.front().time_ns) continue;
    const auto later = std::find_if(own.begin(), own.end(),
                                    [&](const Made& made) { return made.time_ns > other->second.first; });
    const std::string& id = step->obstacle->undo_first = other->second.second;
    step->obstacle->reason += later == own.end() || !history.first().run.undoes.empty()
                                  ? "; undo run " + escaped(id) + " first"
                                  : "; first `berm undo " + escaped(history.first().run.id) + " --to " +
                                        std::to_string(later->seq) + "`, then undo run " + escaped(id);
  }
}

}  // namespace berm
