#include "launcher/records/audit/event_json.h"

#include <cstdio>
#include <cstring>
#include <ctime>

#include "launcher/base/events/secrets.h"
#include "policy/model/policy.h"
#include "policy/support/clock.h"
#include "policy/support/text.h"

namespace berm {

// escaped() leaves only these two characters for JSON to mind.
std::string json_string(std::string_view bytes) {
  std::string result = "\"";
  for (const char c : escaped(bytes)) {
    if (c == '"' || c == '\\') result += '\\';
    result += c;
  }
  return result += '"';
}

std::string argv_json(const std::vector<std::string>& argv) {
  std::vector<std::string> words = mask_secrets(argv);
  for (std::string& word : words) word = json_string(word);
  return "[" + join(words, ",") + "]";
}

std::string utc_time(uint64_t unix_ns) {
  const auto seconds = static_cast<time_t>(unix_ns / kSecond);
  tm parts{};
  gmtime_r(&seconds, &parts);
  char text[48];
  const size_t length = strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", &parts);
  snprintf(text + length, sizeof text - length, ".%06uZ", static_cast<unsigned>(unix_ns % kSecond / 1000));
  return text;
}

// Built by hand: a run can publish a million of these, and the members keep the order that reads best.
std::string event_json(const Event& event, const RunRecord& run) {
  std::string line = "{\"seq\":" + std::to_string(event.seq);
  const auto add = [&](std::string_view key, std::string_view value) {
    line.append(",\"").append(key).append("\":").append(value);
  };
  const auto add_text = [&](std::string_view key, std::string_view bytes) { add(key, json_string(bytes)); };

  add_text("time", utc_time(event.time_ns));
  add_text("run", run.id);
  add_text("agent", run.agent);
  add_text("user", run.user);
  add("pid", std::to_string(event.pid));
  add_text("program", event.program);
  add("command", std::to_string(event.command));
  add_text("action", event.action);
  if (!event.path.empty()) add_text("path", event.path);
  if (!event.target.empty()) add_text("target", event.target);
  if (!event.argv.empty()) add("argv", argv_json(event.argv));
  if (event.path_class) add_text("class", name_for(*event.path_class));
  if (event.directory) add("directory", "true");
  add_text("verdict", name_for(event.verdict));
  add_text("rule", event.rule);
  add("reversible", event.reversible ? "true" : "false");
  add("errno", std::to_string(event.error));
  if (const char* name = event.error != 0 ? strerrorname_np(event.error) : nullptr)
    add_text("errno_name", name);
  add_text("message", unescaped(event.message));
  if (!event.id.empty()) add_text("id", event.id);
  if (event.details.size() > 2) line.append(",").append(event.details, 1, event.details.size() - 2);
  return line += '}';
}

}  // namespace berm
