#include "launcher/cli/listings/log_listing.h"

#include <poll.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <nlohmann/json.hpp>

#include "launcher/base/processes/script.h"
#include "launcher/cli/listings/highlights.h"
#include "launcher/cli/parser/output.h"
#include "launcher/records/audit/command_spans.h"
#include "launcher/records/audit/event_json.h"
#include "launcher/records/audit/event_text.h"
#include "launcher/records/audit/reader.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr int kFollowMs = 50;

template <typename Test>
bool any_or_empty(const std::vector<std::string>& choices, Test test) {
  return choices.empty() || std::any_of(choices.begin(), choices.end(), test);
}

std::string line_for(const Event& event, const RunRecord& run, LogStyle style) {
  return style.json ? event_json(event, run) : event_line(event, run.workspace, style.colour);
}

std::string heading(const CommandSpan& span, bool colour) {
  std::string text = "outside any command";
  if (span.number != 0) text = "command " + std::to_string(span.number) + ": " + command_summary(span.argv);
  if (span.exit_code) text += "  (exit " + std::to_string(*span.exit_code) + ")";
  return colour ? "\x1b[1m" + text + "\x1b[0m" : text;
}

// Calls `caught_up` each time that all the stored events have been read.
void read_log(const RunRecord& run, const LogFilter& filter, bool follow,
              const std::function<void(const AuditEvent&)>& take, const std::function<void()>& caught_up) {
  AuditReader reader(run.directory, filter.after);
  for (;;) {
    const bool more_to_come = follow && is_live(run);
    while (const auto event = reader.next()) {
      if (filter.admits(*event)) take(*event);
    }
    caught_up();
    if (!more_to_come || fflush(stdout) != 0) return;
    pollfd hang_up{.fd = STDOUT_FILENO};
    if (poll(&hang_up, 1, kFollowMs) > 0) return;
  }
}

}  // namespace

void LogFilter::prepare() {
  std::vector<std::string> known;
  for (int verdict = 0; verdict <= static_cast<int>(Outcome::kProbed); ++verdict)
    known.emplace_back(name_for(static_cast<Outcome>(verdict)));
  for (const std::string& verdict : verdicts) {
    if (std::find(known.begin(), known.end(), verdict) == known.end())
      throw Error("unknown verdict \"" + escaped(verdict) + "\"; there are " + join(known, ", "));
  }
  // An event on a symlink has the link's own name; one that went through it has the target's.
  for (const std::string& path : std::exchange(paths, {})) {
    paths.push_back(real_path(path));
    if (read_link(path)) paths.push_back(join_path(real_path(parent_of(path)), name_of(path)));
  }
}

bool LogFilter::admits(const Event& event) const {
  return event.seq > after && (!denied || is_denial(event.verdict)) &&
         (!command || event.command == *command) && (!turn || event.turn == *turn) &&
         any_or_empty(actions, [&](const std::string& action) { return action == name_for(event.action); }) &&
         any_or_empty(verdicts,
                      [&](const std::string& verdict) { return name_for(event.verdict) == verdict; }) &&
         any_or_empty(rules,
                      [&](const std::string& rule) {
                        const std::string_view key = name_for(event.rule);
                        return key == rule || key.substr(0, key.find('.')) == rule;
                      }) &&
         any_or_empty(paths, [&](const std::string& path) {
           return is_within(event.path, path) || is_within(event.target, path);
         });
}

bool LogFilter::is_selective() const {
  return denied || command || !actions.empty() || !verdicts.empty() || !rules.empty() || !paths.empty();
}

void print_log(const RunRecord& run, const LogFilter& filter, LogStyle style, bool follow) {
  read_log(
      run, filter, follow, [&](const Event& event) { print_line(line_for(event, run, style)); }, [] {});
}

void print_highlights(const RunRecord& run, const LogFilter& filter, LogStyle style, bool follow) {
  Highlights highlights(run, style.colour);
  const auto print = [&](uint64_t settled_ns) {
    for (const Line& line : highlights.take(settled_ns))
      print_line(style.colour && line.style == Style::kStrong ? "\x1b[1m" + line.text + "\x1b[0m"
                                                              : line.text);
  };
  const auto add = [&](const AuditEvent& event) {
    highlights.add(event);
    print(0);
  };
  read_log(run, filter, follow, add, [&] { print(follow ? Highlights::settled_by_now() : 0); });
  print(UINT64_MAX);
  if (highlights.folded() > 0) {
    print_line(std::to_string(highlights.folded()) + " of " + counted(highlights.events(), "event") +
               " folded; `berm log --all " + run.id + "` has them all");
  }
}

void print_log_by_command(const RunRecord& run, const LogFilter& filter, LogStyle style) {
  CommandSpans spans;
  std::vector<std::vector<std::string>> lines;
  AuditReader reader(run.directory);
  while (const auto event = reader.next()) {
    const size_t index = spans.add(*event);
    lines.resize(spans.all().size());
    if (filter.admits(*event) && event->action != Act::kCommand)
      lines[index].push_back(line_for(*event, run, style));
  }
  for (size_t index = 0; index < lines.size(); ++index) {
    if (lines[index].empty()) continue;
    const CommandSpan& span = spans.all()[index];
    if (style.json) {
      nlohmann::ordered_json object = {
          {"command", span.number}, {"argv", shown_words(span.argv)}, {"exit_code", nullptr}};
      if (span.exit_code) object["exit_code"] = *span.exit_code;
      for (const std::string& line : lines[index])
        object["events"].push_back(nlohmann::ordered_json::parse(line));
      print_line(object.dump());
    } else {
      print_line(heading(span, style.colour));
      for (const std::string& line : lines[index]) print_line(line);
    }
  }
}

}  // namespace berm
