#include "launcher/cli/listings/highlights.h"

#include <utility>

#include "launcher/base/processes/script.h"
#include "launcher/records/audit/event_text.h"
#include "policy/support/clock.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t kChangesInARow = 10;
constexpr uint64_t kRefusalsInARow = 3;  // by one rule
// A change that is past those to show may yet move up, as temporary files before it go.
constexpr size_t kMostKept = 200;

// With no event_prefix().
std::string indented(const std::string& text) { return std::string(17, ' ') + text; }

}  // namespace

bool was_asked_for(const std::string& agent, const std::vector<std::string>& argv, uint64_t turn) {
  const bool wraps = agent == "claude" || agent == "gemini";
  if (!wraps && agent != "codex" && agent != "opencode") return true;
  const auto script = inline_script(argv);
  if (!script) return false;
  if (wraps) return unwrapped(*script) != *script;
  const bool is_hook = mentions_program(*script, "berm") && script->find(" hook ") != std::string_view::npos;
  return turn > 0 && !is_hook;
}

bool changes_users_file(const Event& event, const std::string& workspace) {
  if (!change_in(event)) return false;
  const auto is_users = [&](const std::string& path) {
    return (event.path_class == PathClass::kGuarded || is_within(path, workspace)) &&
           path.find("/.git/") == std::string::npos;
  };
  return is_users(event.path) || (!event.target.empty() && is_users(event.target));
}

void Highlights::add(const AuditEvent& event) {
  ++events_;
  const uint64_t used = event.files_used + event.deletes_used;
  const bool costs = used > std::exchange(budget_used_, used);
  if (event.action == Act::kExec || event.action == Act::kCommand) note_command(event);

  if (event.action == Act::kTurn) {
    flush();
    hosts_.clear();
    ++shown_;
    const std::string text =
        "turn " + std::to_string(event.turn) + "  " + time_of_day(event.time_ns) + "  " + event.message;
    ready_.push_back({text.substr(0, text.find_last_not_of(' ') + 1), Style::kStrong});
  } else if (is_denial(event.verdict)) {
    if (!is_routine_attempt(event)) note_refusal(event);
  } else if (event.verdict == Outcome::kHeld || event.verdict == Outcome::kApproved) {
    return show(event);
  } else if (event.action == Act::kConnect) {
    const auto command = commands_.find(event.command);
    const bool is_asked = command != commands_.end() && command->second.introduced;
    if (is_asked && hosts_.insert(event.target).second) show(event);
  } else if (event.action <= Act::kLink) {
    if (changes_users_file(event, workspace_) || (costs && change_in(event))) note_change(event);
  } else if (event.action != Act::kExec && event.action != Act::kCommand && !event.message.empty()) {
    show(event);
  }
}

void Highlights::note_command(const Event& event) {
  if (event.command == 0) return;
  if (event.action == Act::kExec) {
    const bool is_new = commands_.try_emplace(event.command, Command{event}).second;
    if (is_new && was_asked_for(agent_, event.argv, event.turn)) introduce(event.command);
    return;
  }
  const auto command = commands_.extract(event.command);
  if (!command || !command.mapped().introduced) return;
  flush();
  if (const int code = exit_code_of(event).value_or(0); code != 0) {
    ++shown_;
    ready_.push_back({event_prefix(event) + "exit " + std::to_string(code)});
  }
}

void Highlights::introduce(uint64_t command) {
  const auto found = commands_.find(command);
  if (found == commands_.end() || std::exchange(found->second.introduced, true)) return;
  flush();
  ++shown_;
  const Event& start = found->second.start;
  ready_.push_back({event_prefix(start) + "$ " + command_summary(start.argv)});
}

// Editors and agents save by making a temporary file and renaming it, which reads better as one write.
void Highlights::note_change(const Event& event) {
  introduce(event.command);
  batch_.last_ns = event.time_ns;
  Event change = event;
  const auto earlier = batch_.by_path.find(event.path);
  if (earlier != batch_.by_path.end()) {
    const bool leaves = event.action == Act::kDelete || event.action == Act::kRename;
    if (!leaves) return;
    const auto first = batch_.lines.extract(earlier->second);
    batch_.by_path.erase(earlier);
    if (first && first.mapped().action == Act::kCreate) {
      if (event.action == Act::kDelete) return;
      change.action = Act::kWrite;
      change.path = std::exchange(change.target, {});
    }
  }
  if (!batch_.by_path.try_emplace(change.target.empty() ? change.path : change.target, change.seq).second &&
      change.target.empty()) {
    return;
  }
  if (batch_.lines.size() < kMostKept) batch_.lines.emplace(change.seq, std::move(change));
}

void Highlights::note_refusal(const Event& event) {
  introduce(event.command);
  batch_.last_ns = event.time_ns;
  if (++batch_.refusals[event.rule] <= kRefusalsInARow) {
    batch_.lines.emplace(event.seq, event);
  } else {
    ++batch_.more_refusals;
  }
}

void Highlights::show(const Event& event) {
  introduce(event.command);
  flush();
  ++shown_;
  ready_.push_back({event_line(event, workspace_, colour_)});
}

void Highlights::flush() {
  const Batch batch = std::exchange(batch_, {});
  size_t changes = 0;
  for (const auto& [seq, event] : batch.lines) {
    const bool refused = is_denial(event.verdict);
    if (!refused && changes == kChangesInARow) continue;
    if (!refused) ++changes;
    ++shown_;
    ready_.push_back({event_line(event, workspace_, colour_), refused ? Style::kRefused : Style::kPlain});
  }
  std::vector<std::string> more;
  if (batch.by_path.size() > changes) more.push_back(counted(batch.by_path.size() - changes, "more change"));
  if (batch.more_refusals > 0) more.push_back(counted(batch.more_refusals, "more refusal"));
  if (!more.empty()) ready_.push_back({indented("and " + join(more, " and "))});
}

uint64_t Highlights::settled_by_now() { return unix_time_ns() - kSecond / 2; }

std::vector<Line> Highlights::take(uint64_t settled_ns) {
  if (batch_.last_ns < settled_ns) flush();
  return std::exchange(ready_, {});
}

}  // namespace berm
