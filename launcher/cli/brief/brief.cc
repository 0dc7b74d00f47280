#include "launcher/cli/brief/brief.h"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "launcher/base/events/secrets.h"
#include "launcher/records/status/status.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

enum class Keep : uint8_t { kStart, kEnd };

// Shortens valid UTF-8 to about `size` bytes.
void clip(std::string& text, size_t size, Keep keep = Keep::kStart) {
  if (text.size() <= size + 3) return;
  size_t cut = keep == Keep::kStart ? size : text.size() - size;
  while (cut > 0 && (text[cut] & 0xc0) == 0x80) --cut;
  text = keep == Keep::kStart ? text.substr(0, cut) + "..." : "..." + text.substr(cut);
}

std::string escaped_lines(std::string text) {
  std::replace(text.begin(), text.end(), '\t', ' ');
  std::vector<std::string> lines = split(text, '\n');
  for (std::string& line : lines) line = escaped(line);
  return join(lines, "\n");
}

std::string from_here(std::string_view location) {
  if (location.starts_with("./")) location.remove_prefix(2);
  return escaped(relative_to(location, read_link("/proc/self/cwd").value_or("/")));
}

void describe_error(Brief& brief, const Capture& capture, const Digest& digest) {
  if (!digest.finding) {
    const char* signal_name = capture.signal != 0 ? sigabbrev_np(capture.signal) : nullptr;
    brief.error_type = signal_name != nullptr ? std::string("SIG") + signal_name : "exit_status";
    brief.error_message = digest.tail.empty() ? "there was no output" : escaped_lines(digest.tail);
    return;
  }
  const Finding& finding = *digest.finding;
  brief.error_type = escaped(finding.type);
  brief.error_location = from_here(finding.location);
  brief.error_message = escaped_lines(finding.message.empty() ? finding.type : finding.message);
  brief.test = escaped(finding.test);
}

void suggest(Brief& brief, const RunStatus& during) {
  for (const Denial& denial : brief.denied) {
    std::string suggestion = suggestion_for(denial, during);
    if (std::count(brief.suggested_actions.begin(), brief.suggested_actions.end(), suggestion) == 0) {
      brief.suggested_actions.push_back(std::move(suggestion));
    }
  }
  if (brief.status != "failed") return;
  if (!brief.error_location.empty()) {
    brief.suggested_actions.push_back("Start at " + brief.error_location +
                                      "; later errors may follow from it.");
  } else if (brief.log_lines > 0) {
    brief.suggested_actions.emplace_back("Search the log for the cause before running the command again.");
  }
}

// Each pass gives every part less room, until the whole fits.
void fit(Brief& brief, Keep keep) {
  for (size_t room = 800;; room = room * 3 / 4) {
    clip(brief.error_message, room, keep);
    clip(brief.error_location, room / 2, Keep::kEnd);
    for (std::string* text : {&brief.operation, &brief.error_type, &brief.test, &brief.last_line})
      clip(*text, room / 4);
    brief.affected_files.resize(std::min(brief.affected_files.size(), room / 80));
    for (std::string& file : brief.affected_files) clip(file, room / 4, Keep::kEnd);
    if (brief.denied.size() > (room > 400 ? 2 : 1))
      brief.denied.erase(brief.denied.begin(), brief.denied.end() - 1);
    for (Denial& denial : brief.denied) {
      clip(denial.subject, room / 4);
      clip(denial.message, room / 2);
    }
    for (std::string& suggestion : brief.suggested_actions) clip(suggestion, room / 2);
    if (brief_json(brief).size() < kMaxBriefBytes || room == 0) return;
  }
}

}  // namespace

Brief make_brief(const std::vector<std::string>& command, const Capture& capture, const Digest& digest,
                 const RunStatus& during) {
  constexpr size_t kMaxDenials = 2;
  Brief brief;
  brief.operation = shell_words(mask_secrets(command));
  brief.exit_code = capture.exit_code;
  brief.affected_files = during.affected_files;
  brief.files_touched = during.files_touched;
  brief.limit_remaining = during.limit_remaining;
  brief.denied = during.denied;
  std::erase_if(brief.denied, [](const Denial& denial) { return denial.verdict == Outcome::kWouldDeny; });
  if (brief.denied.size() > kMaxDenials)
    brief.denied.erase(brief.denied.begin(), brief.denied.end() - kMaxDenials);
  brief.last_line = escaped_lines(digest.tail.substr(digest.tail.rfind('\n') + 1));
  brief.log = escaped(capture.log_path);
  brief.log_lines = digest.lines;
  brief.status = capture.exit_code == 0 ? "success" : brief.denied.empty() ? "failed" : "blocked";
  if (capture.exit_code != 0) describe_error(brief, capture, digest);
  if (brief.status == "blocked" && !digest.finding) {
    brief.error_type = during.error_type;
    brief.error_location = during.error_location;
  }
  suggest(brief, during);
  if (capture.log_error != 0) {
    brief.suggested_actions.push_back("The log is cut short: " + error_text(capture.log_error) + ".");
  }
  fit(brief, digest.finding ? Keep::kStart : Keep::kEnd);
  return brief;
}

std::string brief_json(const Brief& brief) {
  nlohmann::ordered_json json;
  to_json(json, static_cast<const RunResult&>(brief));
  if (!brief.test.empty()) json["test"] = brief.test;
  json["last_line"] = brief.last_line;
  json["log"] = brief.log;
  json["log_lines"] = brief.log_lines;
  return json.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
}

std::string brief_text(const Brief& brief) {
  std::vector<std::string> lines{brief.status + " (exit " + std::to_string(brief.exit_code.value_or(0)) +
                                 "): " + brief.operation};
  if (!brief.error_type.empty()) {
    lines.push_back(brief.error_type + (brief.error_location.empty() ? "" : " at " + brief.error_location) +
                    (brief.test.empty() ? "" : " in " + brief.test));
    for (const std::string& line : split(brief.error_message, '\n')) lines.push_back("  " + line);
  } else if (!brief.last_line.empty()) {
    lines.push_back("  " + brief.last_line);
  }
  for (const Denial& denial : brief.denied) lines.push_back(denial.message);
  if (brief.limit_remaining) {
    lines.push_back(counted(brief.files_touched, "file") + " changed; the budget has " +
                    std::to_string(*brief.limit_remaining) + " left");
  }
  lines.push_back("log: " + brief.log + " (" + counted(brief.log_lines, "line") + ")");
  return join(lines, "\n");
}

}  // namespace berm
