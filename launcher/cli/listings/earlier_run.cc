#include "launcher/cli/listings/earlier_run.h"

#include <unistd.h>

#include <set>

#include "launcher/base/printing/diagnostics.h"
#include "launcher/records/audit/event_text.h"
#include "policy/support/display.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

bool has_journal(const RunRecord& run) {
  return access(join_path(join_path(run.directory, kStoreName), kJournalName).c_str(), F_OK) == 0;
}

}  // namespace

void name_earlier_run(const RunRecord& run, const std::string& command) {
  std::set<std::string> undone;
  for (const RunRecord& each : list_runs()) {
    const UndoScope& scope = each.scope;
    if (undone.contains(each.id) || each.workspace != run.workspace) continue;
    if (each.id != run.id && each.undoes.empty() && has_journal(each)) {
      return log_note("the latest run that changed something here is " + escaped(each.id) + " (" +
                      clipped(shell_words(each.command), 60) + "): `berm " + command + " " +
                      escaped(each.id) + "`");
    }
    if (each.exit_code == 0 && scope.all_paths && scope.to == 0 && !scope.command && !scope.standstill)
      undone.insert(each.undoes);
  }
}

}  // namespace berm
