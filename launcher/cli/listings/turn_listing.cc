#include "launcher/cli/listings/turn_listing.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "launcher/base/printing/diagnostics.h"
#include "launcher/cli/parser/output.h"
#include "launcher/records/audit/event_json.h"
#include "launcher/records/audit/event_text.h"
#include "policy/support/columns.h"
#include "policy/support/display.h"

namespace berm {
namespace {

// A run that was not metered may have spent anything.
std::string turn_json(const RunRecord& run, const Turn& turn, bool is_metered) {
  const auto if_metered = [is_metered](auto value) {
    return is_metered ? nlohmann::ordered_json(value) : nlohmann::ordered_json();
  };
  return nlohmann::ordered_json{{"turn", turn.number},
                                {"time", utc_time(turn.time_ns)},
                                {"prompt", turn.prompt},
                                {"files", turn.files},
                                {"refusals", turn.refusals},
                                {"tokens", if_metered(turn.spend.tokens)},
                                {"cost", if_metered(turn.spend.cost)},
                                {"taken_back", turn.taken_back},
                                {"seq", turn.seq},
                                {"run", run.id}}
      .dump();
}

std::string row(const std::string& turn, const std::string& time, const std::string& files,
                const std::string& refusals, const std::string& prompt) {
  return padded(turn, 6) + padded(time, 10) + padded(files, 7) + padded(refusals, 10) + prompt;
}

std::string spend_cells(const std::string& tokens, const std::string& cost) {
  return padded(tokens, 10) + padded(cost, 9);
}

std::string turn_row(const Turn& turn, bool is_metered, ListingStyle style) {
  const std::string spend =
      is_metered ? spend_cells(std::to_string(turn.spend.tokens), dollars_text(turn.spend.cost)) : "";
  constexpr size_t kColumns = 70;
  const std::string line =
      row(std::to_string(turn.number), time_of_day(turn.time_ns), std::to_string(turn.files),
          std::to_string(turn.refusals), spend + cut_to(turn_subject(turn), kColumns));
  return turn.taken_back ? style.painted("2", line + "  (taken back)") : line;
}

}  // namespace

void print_turns(const RunRecord& run, const std::vector<Turn>& turns, bool all, ListingStyle style) {
  const auto is_listed = [all](const Turn& turn) { return all || turn.changed || turn.refusals > 0; };
  const bool is_metered = std::ranges::any_of(turns, [](const Turn& turn) { return turn.spend.tokens > 0; });
  if (!style.json) {
    if (std::none_of(turns.begin(), turns.end(), is_listed))
      return log_note("no turn of run " + run.id + " changed anything or was refused anything");
    print_line(style.painted("1", row("TURN", "TIME", "FILES", "REFUSALS",
                                      (is_metered ? spend_cells("TOKENS", "COST") : "") + "PROMPT")));
  }
  for (const Turn& turn : turns) {
    if (is_listed(turn))
      print_line(style.json ? turn_json(run, turn, is_metered) : turn_row(turn, is_metered, style));
  }
}

}  // namespace berm
