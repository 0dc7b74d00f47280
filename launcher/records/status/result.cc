#include "launcher/records/status/result.h"

#include <nlohmann/json.hpp>

#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kVersion = 1;

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <typename T>
std::optional<T> unless_null(const Json& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<T>());
}

std::string dump(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json json_of(const Denial& denial) {
  return {
      {"seq", denial.seq},         {"time_ns", denial.time_ns},           {"action", name_for(denial.action)},
      {"subject", denial.subject}, {"verdict", name_for(denial.verdict)}, {"rule", name_for(denial.rule)},
      {"errno", denial.error},     {"message", denial.message},           {"count", denial.count}};
}

// `berm brief` has no room for these, which the message repeats.
Json with_advice(const Denial& denial) {
  Json json = json_of(denial);
  json["advice"] = or_null(denial.advice.text);
  json["remedy"] = or_null(denial.advice.command);
  json["lasting_remedy"] = or_null(denial.advice.lasting);
  return json;
}

Json json_of(const std::vector<Denial>& denials) {
  Json list = Json::array();
  for (const Denial& denial : denials) list.push_back(with_advice(denial));
  return list;
}

std::string text(const Json& object, const char* key) {
  return unless_null<std::string>(object.at(key)).value_or("");
}

std::vector<Denial> denials_of(const Json& list) {
  std::vector<Denial> denials;
  for (const Json& each : list) {
    denials.push_back(
        {each.at("seq"), each.at("time_ns"),
         named(text(each, "action"), Act::kUnknown).value_or(Act::kUnknown), text(each, "subject"),
         named(text(each, "verdict"), Outcome::kProbed).value_or(Outcome::kDenied),
         rule_named(text(each, "rule")), each.at("errno"), text(each, "message"), each.at("count")});
    if (each.contains("advice"))
      denials.back().advice = {text(each, "advice"), text(each, "remedy"), text(each, "lasting_remedy")};
  }
  return denials;
}

RunStatus status_of(const Json& json) {
  RunStatus status;
  status.status = text(json, "status");
  status.operation = text(json, "operation");
  status.exit_code = unless_null<int>(json.at("exit_code"));
  json.at("affected_files").get_to(status.affected_files);
  status.error_type = text(json, "error_type");
  status.error_location = text(json, "error_location");
  status.error_message = text(json, "error_message");
  json.at("suggested_actions").get_to(status.suggested_actions);
  status.files_touched = json.at("blast_radius").at("files_touched");
  status.limit_remaining = unless_null<uint64_t>(json.at("blast_radius").at("limit_remaining"));
  status.denied = denials_of(json.at("denied"));
  status.probed = denials_of(json.value("probed", Json::array()));
  status.run = text(json, "run");
  status.mode = text(json, "mode");
  status.workspace = text(json, "workspace");
  status.events = json.at("events");
  status.turn = json.value("turn", uint64_t{0});
  status.refusals = json.at("refusals");
  status.would_deny = json.at("would_deny");
  for (const Json& each : json.at("budgets"))
    status.budgets.push_back(
        {rule_named(text(each, "key")), each.at("limit"), unless_null<uint64_t>(each.at("used"))});
  if (json.contains("spend")) status.spend = {json["spend"].at("tokens"), json["spend"].at("cost")};
  status.refill_seconds = unless_null<uint64_t>(json.at("refill_seconds"));
  return status;
}

}  // namespace

void to_json(Json& json, const RunResult& result) {
  json = {{"status", result.status},
          {"operation", result.operation},
          {"exit_code", or_null(result.exit_code)},
          {"affected_files", result.affected_files},
          {"error_type", or_null(result.error_type)},
          {"error_location", or_null(result.error_location)},
          {"error_message", or_null(result.error_message)},
          {"suggested_actions", result.suggested_actions},
          {"blast_radius",
           {{"files_touched", result.files_touched}, {"limit_remaining", or_null(result.limit_remaining)}}},
          {"denied", Json::array()}};
  for (const Denial& denial : result.denied) json["denied"].push_back(json_of(denial));
}

std::string status_json(const RunStatus& status) {
  Json json = static_cast<const RunResult&>(status);
  json["denied"] = json_of(status.denied);
  json["probed"] = json_of(status.probed);
  json["run"] = status.run;
  json["mode"] = status.mode;
  json["workspace"] = status.workspace;
  json["events"] = status.events;
  json["turn"] = status.turn;
  json["refusals"] = status.refusals;
  json["would_deny"] = status.would_deny;
  json["budgets"] = Json::array();
  for (const Gauge& budget : status.budgets) {
    json["budgets"].push_back({{"key", name_for(budget.key)},
                               {"limit", budget.limit},
                               {"used", or_null(budget.used)},
                               {"remaining", budget.used ? Json(budget.remaining()) : Json()}});
  }
  json["spend"] = {{"tokens", status.spend.tokens}, {"cost", status.spend.cost}};
  json["refill_seconds"] = or_null(status.refill_seconds);
  json["version"] = kVersion;
  return dump(json);
}

std::string denial_json(const Denial& denial, const std::string& suggestion) {
  Json json = with_advice(denial);
  json["suggested_action"] = suggestion;
  return dump(json);
}

RunStatus parse_status(const std::string& text) {
  try {
    const Json json = Json::parse(text);
    if (json.at("version") > kVersion) throw Error("the run's status was written by a newer berm");
    return status_of(json);
  } catch (const Json::exception& error) {
    throw Error("the run's status is damaged: " + escaped(error.what()));
  }
}

}  // namespace berm
