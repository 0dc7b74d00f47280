#include "launcher/records/audit/event_text.h"

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <nlohmann/json.hpp>

#include "launcher/base/events/details.h"
#include "launcher/base/events/secrets.h"
#include "launcher/base/processes/script.h"
#include "policy/support/clock.h"
#include "policy/support/columns.h"
#include "policy/support/error.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

const char* colour_for(Outcome verdict) {
  if (is_refusal(verdict)) return "\x1b[31m";
  return verdict == Outcome::kAllowed || verdict == Outcome::kApproved ? "\x1b[32m" : "\x1b[33m";
}

}  // namespace

std::string subject_of(const Event& event, std::string_view workspace) {
  if (event.action == Act::kRequest) return request_line(event);
  if (event.action == Act::kModel && event.verdict == Outcome::kAllowed) return "";  // its message says more
  const auto script = event.action == Act::kRollback ? inline_script(event.argv) : std::nullopt;
  if (script && unwrapped(*script) != *script) return command_summary(event.argv);
  if (!event.argv.empty()) return shell_words(mask_secrets(event.argv));
  const auto shown = [&](std::string_view path) {
    return escaped(relative_to(path, workspace)) + (event.directory ? "/" : "");
  };
  if (event.path.empty()) return escaped(event.target);
  return event.target.empty() ? shown(event.path) : shown(event.path) + " -> " + shown(event.target);
}

std::string time_of_day(uint64_t unix_ns) {
  const auto seconds = static_cast<time_t>(unix_ns / kSecond);
  tm parts{};
  localtime_r(&seconds, &parts);
  char text[16];
  return {text, strftime(text, sizeof text, "%H:%M:%S", &parts)};
}

std::string rough_duration(uint64_t nanoseconds) {
  const uint64_t seconds = nanoseconds / kSecond;
  if (seconds < 2) return std::to_string(nanoseconds / kMillisecond) + " ms";
  if (seconds < 120) return std::to_string(seconds) + " s";
  if (seconds < 3600) return std::to_string(seconds / 60) + " min";
  return std::to_string(seconds / 3600) + " h " + std::to_string(seconds / 60 % 60) + " min";
}

std::optional<int> exit_code_of(const Event& event) {
  if (event.action != Act::kCommand) return std::nullopt;
  const nlohmann::json details = nlohmann::json::parse(event.details, nullptr, false);
  const auto code = details.find("exit_code");
  return code != details.end() && code->is_number_integer() ? std::optional(code->get<int>()) : std::nullopt;
}

std::optional<Undone> undone_by(const Event& event) {
  if (event.action != Act::kRewind && event.action != Act::kRollback) return std::nullopt;
  const nlohmann::json details = nlohmann::json::parse(event.details, nullptr, false);
  if (!details.is_object() || !details.value("whole", false)) return std::nullopt;
  return Undone{details.value("to", uint64_t{0}),
                event.command == 0 ? std::nullopt : std::optional(event.command)};
}

std::optional<Op> change_in(const Event& event) {
  const bool went_ahead = event.verdict == Outcome::kAllowed || event.verdict == Outcome::kDelayed;
  if (!went_ahead || event.error != 0 || !event.path_class) return std::nullopt;
  const bool changes = event.action >= Act::kCreate && event.action <= Act::kLink;
  return changes ? std::optional(static_cast<Op>(event.action)) : std::nullopt;
}

std::string event_prefix(const Event& event) {
  char seq[24];
  snprintf(seq, sizeof seq, "%5llu  ", static_cast<unsigned long long>(event.seq));
  return seq + time_of_day(event.time_ns) + "  ";
}

std::string event_line(const Event& event, std::string_view workspace, bool colour) {
  const auto painted = [&](const char* code, const std::string& text) {
    return colour ? code + text + "\x1b[0m" : text;
  };
  const std::string subject = subject_of(event, workspace);
  std::string line = event_prefix(event) +
                     painted(colour_for(event.verdict), padded(name_for(event.verdict), 10)) + " " +
                     padded(name_for(event.action), 8) + " " + (subject.empty() ? event.message : subject);

  std::vector<std::string> notes;
  if (!event.program.empty() && event.argv.empty()) notes.push_back("by " + escaped(event.program));
  if (event.rule != RuleKey::kNone) notes.emplace_back(name_for(event.rule));
  if (!event.id.empty()) notes.push_back("id " + escaped(event.id));
  if (const auto code = exit_code_of(event)) notes.push_back("exit " + std::to_string(*code));
  if (!is_denial(event.verdict) && event.verdict != Outcome::kHeld && event.error != 0)
    notes.push_back("failed: " + error_text(event.error));
  if (change_in(event) && !event.reversible) notes.emplace_back("not undoable");
  return notes.empty() ? line : line + "  " + painted("\x1b[2m", "(" + join(notes, ", ") + ")");
}

}  // namespace berm
