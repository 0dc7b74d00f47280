#include "launcher/guards/turns/live_undo.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "launcher/gate/changed_files.h"
#include "launcher/guards/turns/undo_wire.h"
#include "policy/support/error.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Result = UndoItem::Result;

size_t paths_put_back(const UndoReport& report) {
  return report.items.size() - report.count(Result::kSkipped) - report.count(Result::kLeft);
}

// Whether the set holds the path, or a directory above it.
bool holds_above(const std::set<std::string_view>& paths, std::string_view path) {
  for (; !paths.empty() && path != "/"; path = parent_of(path)) {
    if (paths.contains(path)) return true;
  }
  return false;
}

Refunds::IsBack what_is_back(const UndoOptions& options, const UndoReport& report) {
  std::set<std::string_view> skipped;
  for (const UndoItem& item : report.items) {
    if (item.result == Result::kSkipped) skipped.insert({item.path, item.from});
  }
  return [&options, left = std::move(skipped),
          asked = std::set<std::string_view>(options.paths.begin(), options.paths.end())](
             const std::string& path, uint64_t seq, uint64_t command) {
    return Undone{options.to, options.command}.covers(seq, command) &&
           (asked.empty() || holds_above(asked, path)) && !holds_above(left, path);
  };
}

}  // namespace

std::string undo_details(const RunRecord& undone, const UndoOptions& options, const UndoReport& report) {
  const size_t skipped = report.count(Result::kSkipped);
  return nlohmann::ordered_json{{"undo", report.id},
                                {"to", options.to},
                                {"files", paths_put_back(report)},
                                {"skipped", skipped},
                                {"whole", undone.undoes.empty() && options.paths.empty() && skipped == 0}}
      .dump();
}

void LiveUndo::serve(ControlServer& control) {
  control.add(kUndoOp, ControlServer::Access::kOutsideOnly,
              [this](const nlohmann::json& request, const Peer& peer) {
                const RunRecord undone = find_run(request.at("run").get<std::string>());
                if (original_run(undone).id != record_.id) throw Error("that is another run's");
                return report_to_wire(rewind(undone, options_from_wire(request), peer.pid));
              });
}

UndoReport LiveUndo::rewind(const RunRecord& undone, const UndoOptions& options, pid_t asker) {
  UndoReport report;
  pauses_.now([&](bool still) {
    report = take_back(undone, options, still);
    if (report.id.empty()) return;
    events_.publish({.pid = asker,
                     .program = "berm",
                     .action = Act::kRewind,
                     .message = "put back " + counted(paths_put_back(report), "path"),
                     .details = undo_details(undone, options, report)});
  });
  return report;
}

UndoReport LiveUndo::take_back(const RunRecord& undone, const UndoOptions& options, bool still) {
  if (journal_ == nullptr)
    throw Error("run " + record_.id + " keeps nothing for undo: undo.enabled is false");
  if (!still) throw Error("a change that run " + record_.id + " began is still under way; try again");
  // Even an undo that fails half way may have changed what the waiting calls have looked at.
  struct StartOver {
    Ledger& ledger;
    ~StartOver() { ledger.note_undo(); }
  } const start_over{ledger_};
  UndoReport report = journal_->take_back(undone, options, events_.seq());
  // What an undo of an undo brings back is the person's doing, and costs the run nothing.
  if (!options.dry_run && undone.undoes.empty()) refunds_.give_back(what_is_back(options, report));
  return report;
}

void LiveUndo::checkpoint() {
  if (journal_ != nullptr) journal_->checkpoint(events_.seq());
}

}  // namespace berm
