#include "launcher/cli/listings/run_listing.h"

#include <unistd.h>

#include <array>
#include <cstdio>
#include <ctime>
#include <nlohmann/json.hpp>

#include "launcher/base/printing/diagnostics.h"
#include "launcher/cli/parser/output.h"
#include "launcher/records/audit/event_json.h"
#include "launcher/records/audit/event_text.h"
#include "launcher/records/journal/format.h"
#include "policy/support/clock.h"
#include "policy/support/display.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Json = nlohmann::ordered_json;

const char* state_of(const RunRecord& run) {
  if (run.damaged) return "damaged";
  if (run.format > kRunFormat) return "newer format";
  return run.exit_code ? "ended" : is_live(run) ? "running" : "killed";
}

bool was_dropped(const RunRecord& run) {
  return access(join_path(run.directory, kDroppedName).c_str(), F_OK) == 0;
}

std::string local_time(uint64_t unix_ns) {
  const auto seconds = static_cast<time_t>(unix_ns / kSecond);
  tm parts{};
  localtime_r(&seconds, &parts);
  char text[32];
  return {text, strftime(text, sizeof text, "%Y-%m-%d %H:%M", &parts)};
}

std::string run_json(const RunRecord& run) {
  Json object{{"id", escaped(run.id)},
              {"state", state_of(run)},
              {"started", utc_time(run.started_ns)},
              {"ended", run.exit_code ? Json(utc_time(run.ended_ns)) : Json()},
              {"exit_code", run.exit_code ? Json(*run.exit_code) : Json()},
              {"workspace", escaped(run.workspace)},
              {"command", shown_words(run.command)},
              {"agent", escaped(run.agent)},
              {"user", escaped(run.user)},
              {"mode", escaped(run.mode)},
              {"policy", escaped(run.policy)},
              {"undoable", run.undoable && !was_dropped(run)},
              {"kept_bytes", store_size(run)}};
  if (!run.undoes.empty()) object["undoes"] = escaped(run.undoes);
  return object.dump();
}

using Cells = std::array<std::string, 7>;

Cells cells_of(const RunRecord& run) {
  const uint64_t kept = store_size(run);
  return {escaped(run.id),
          local_time(run.started_ns),
          run.exit_code ? rough_duration(run.ended_ns - std::min(run.ended_ns, run.started_ns)) : "-",
          run.exit_code ? "exit " + std::to_string(*run.exit_code) : state_of(run),
          !run.undoable      ? "off"
          : was_dropped(run) ? "dropped"
          : kept == 0        ? "-"
                             : size_text(kept),
          escaped(run.workspace),
          clipped(shell_words(run.command), 60)};
}

}  // namespace

void print_runs(const std::vector<RunRecord>& runs, ListingStyle style) {
  if (style.json) {
    for (const RunRecord& run : runs) print_line(run_json(run));
    return;
  }
  if (runs.empty()) return log_note("no run is recorded");
  std::vector<Cells> rows{{"RUN", "STARTED", "TOOK", "STATE", "KEPT", "WORKSPACE", "COMMAND"}};
  for (const RunRecord& run : runs) rows.push_back(cells_of(run));
  std::array<size_t, std::tuple_size_v<Cells>> widths{};
  for (const Cells& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const Cells& row : rows) {
    std::string line;
    for (size_t i = 0; i + 1 < row.size(); ++i)
      line.append(row[i]).append(widths[i] + 2 - row[i].size(), ' ');
    line += row.back();
    print_line(&row == &rows.front() ? style.painted("1", line) : line);
  }
}

void print_collected(const std::vector<Collected>& collected, bool dry_run, ListingStyle style) {
  constexpr const char* kNames[] = {"middle_versions", "versions", "run"};
  constexpr const char* kPhrases[] = {"middle versions of run ", "the old versions of run ", "run "};
  const std::string verb = dry_run ? "would drop " : "dropped ";
  uint64_t bytes = 0;
  for (const Collected& each : collected) {
    bytes += each.bytes;
    const auto what = static_cast<size_t>(each.what);
    if (style.json) {
      Json object{{"id", escaped(each.run.id)}, {"dropped", kNames[what]}, {"bytes", each.bytes}};
      if (dry_run) object["dry_run"] = true;
      print_line(object.dump());
    } else {
      print_line(verb + kPhrases[what] + escaped(each.run.id) + " (" + local_time(each.run.started_ns) +
                 ", " + clipped(shell_words(each.run.command), 60) + ")");
    }
  }
  fflush(stdout);
  if (!style.json)
    log_note(collected.empty() ? "nothing to drop" : verb + size_text(bytes) + " of old versions");
}

}  // namespace berm
