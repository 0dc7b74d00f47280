#include "launcher/records/audit/event_json.h"

#include <cstdio>
#include <cstring>
#include <ctime>
#include <nlohmann/json.hpp>

#include "launcher/base/events/secrets.h"
#include "policy/model/policy.h"
#include "policy/support/clock.h"
#include "policy/support/text.h"

namespace berm {

using Json = nlohmann::ordered_json;

std::vector<std::string> shown_words(const std::vector<std::string>& argv) {
  std::vector<std::string> words = mask_secrets(argv);
  for (std::string& word : words) word = escaped(word);
  return words;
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

Json event_object(const Event& event, const RunRecord& run) {
  Json object;
  object["seq"] = event.seq;
  object["time"] = utc_time(event.time_ns);
  object["run"] = escaped(run.id);
  object["agent"] = escaped(run.agent);
  object["user"] = escaped(run.user);
  object["pid"] = event.pid;
  object["program"] = escaped(event.program);
  object["command"] = event.command;
  object["turn"] = event.turn;
  object["action"] = name_for(event.action);
  if (!event.path.empty()) object["path"] = escaped(event.path);
  if (!event.target.empty()) object["target"] = escaped(event.target);
  if (!event.argv.empty()) object["argv"] = shown_words(event.argv);
  if (event.path_class) object["class"] = name_for(*event.path_class);
  if (event.directory) object["directory"] = true;
  object["verdict"] = name_for(event.verdict);
  object["rule"] = name_for(event.rule);
  object["reversible"] = event.reversible;
  object["errno"] = event.error;
  if (const char* name = event.error != 0 ? strerrorname_np(event.error) : nullptr)
    object["errno_name"] = name;
  object["message"] = escaped(unescaped(event.message));
  if (!event.id.empty()) object["id"] = escaped(event.id);
  if (event.details.empty()) return object;
  if (const Json details = Json::parse(event.details, nullptr, false); details.is_object())
    object.update(details);
  return object;
}

std::string event_json(const Event& event, const RunRecord& run) { return event_object(event, run).dump(); }

}  // namespace berm
