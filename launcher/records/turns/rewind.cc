#include "launcher/records/turns/rewind.h"

#include <algorithm>
#include <set>

#include "launcher/records/journal/changes.h"
#include "policy/support/error.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t kMostNamed = 40;

std::vector<std::string> words_for(const RunRecord& run, const Turn& turn, const UndoOptions& options) {
  std::vector<std::string> words{"berm", "rewind", run.id, "--turn", std::to_string(turn.number)};
  if (options.force) words.emplace_back("--force");
  if (!options.paths.empty()) words.emplace_back("--");
  words.insert(words.end(), options.paths.begin(), options.paths.end());
  return words;
}

// What people have undone there since then. The model was told of a rollback as it happened.
std::vector<RunRecord> undos_since(const RunRecord& run, uint64_t since_ns) {
  std::vector<RunRecord> records = list_runs(Damaged::kInclude);
  std::erase_if(records, [&](const RunRecord& each) { return each.workspace != run.workspace; });
  if (since_ns == 0) {
    const auto last = std::find_if(records.begin(), records.end(), [&](const RunRecord& each) {
      return each.undoes.empty() && each.agent == run.agent && each.started_ns < run.started_ns;
    });
    since_ns = last == records.end() ? run.started_ns : std::max(last->started_ns, last->ended_ns);
  }
  std::erase_if(records, [&](const RunRecord& each) {
    return each.undoes.empty() || each.scope.command || each.started_ns < since_ns;
  });
  return records;
}

}  // namespace

Rewind rewind(const RunRecord& run, const std::vector<Turn>& turns, std::optional<uint64_t> number,
              UndoOptions options, const std::function<UndoReport(const UndoOptions&)>& undo) {
  const auto go_back_to = [&](const Turn& turn) {
    options.to = turn.seq;
    options.words = words_for(run, turn, options);
    return Rewind{turn, undo(options)};
  };
  if (number) return go_back_to(turn_numbered(turns, *number, run));
  for (auto turn = turns.rbegin(); turn != turns.rend(); ++turn) {
    if (!turn->changed || turn->taken_back) continue;
    Rewind done = go_back_to(*turn);
    // A turn that put everything back by itself leaves nothing to do.
    if (done.report.items.size() > done.report.count(UndoItem::Result::kLeft)) return done;
  }
  return {};
}

std::string rewind_note(const RunRecord& run, uint64_t since_ns) {
  std::set<std::string> paths;
  for (const RunRecord& undo : undos_since(run, since_ns)) {
    for_each_change(undo, {}, [&](const ChangedFile& file) {
      for (const std::string& path : {file.path, file.old_path}) {
        if (is_within(path, run.workspace)) paths.emplace(relative_to(path, run.workspace));
      }
    });
  }
  if (paths.empty()) return "";
  std::string note =
      "Since the last prompt the user has rewound work with berm, which changed these files. What you "
      "remember of them is out of date, so read them again before you rely on them:";
  size_t named = 0;
  for (auto path = paths.begin(); path != paths.end() && named < kMostNamed; ++path, ++named)
    note += "\n- " + escaped(*path);
  if (paths.size() > named) note += "\n- and " + counted(paths.size() - named, "other file");
  return note;
}

}  // namespace berm
