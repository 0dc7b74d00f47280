#include "launcher/guards/approvals/wire.h"

#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "launcher/base/events/secrets.h"
#include "launcher/guards/approvals/desk.h"
#include "launcher/records/audit/event_json.h"
#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using nlohmann::json;
using Strings = std::vector<std::string>;

constexpr int kRequestFormat = 1;
constexpr uint64_t kPatience = 10 * kSecond;

std::string dumped(const json& value) { return value.dump(-1, ' ', false, json::error_handler_t::replace); }

json encode(const Impact& impact) {
  return {{"summary", impact.summary},       {"files", impact.files},
          {"bytes", impact.bytes},           {"in_git", impact.in_git ? json(*impact.in_git) : json()},
          {"undoable", impact.undoable},     {"reversible", impact.reversible},
          {"paths", impact.paths},           {"more_paths", impact.more_paths},
          {"selectable", impact.selectable}, {"fixed", impact.fixed}};
}

json encode(const Request& request) {
  json object = {{"version", kRequestFormat},
                 {"id", request.id},
                 {"run", request.run},
                 {"workspace", request.workspace},
                 {"time", utc_time(request.time_ns)},
                 {"expires", utc_time(request.expires_ns)},
                 {"pid", request.pid},
                 {"program", request.program},
                 {"command", request.command},
                 {"asked_by", request.asked_by},
                 {"command_line", request.command_line},
                 {"action", request.action},
                 {"subject", request.subject},
                 {"rule", request.rule},
                 {"reason", request.reason},
                 {"whole_process", request.whole_process},
                 {"impact", encode(request.impact)}};
  if (!request.path.empty()) object["path"] = request.path;
  if (!request.target.empty()) object["target"] = request.target;
  if (!request.argv.empty()) object["argv"] = request.argv;
  return object;
}

Impact decode_impact(const json& object) {
  Impact impact{.summary = object.at("summary"),
                .files = object.at("files"),
                .bytes = object.at("bytes"),
                .undoable = object.at("undoable"),
                .reversible = object.at("reversible"),
                .paths = object.at("paths"),
                .more_paths = object.at("more_paths"),
                .selectable = object.at("selectable"),
                .fixed = object.at("fixed")};
  if (!object.at("in_git").is_null()) impact.in_git = object.at("in_git").get<uint64_t>();
  return impact;
}

Request decode_request(const json& object) {
  if (object.at("version") > kRequestFormat)
    throw Error("the run belongs to a newer berm; answer it with that one");
  return {.id = object.at("id"),
          .run = object.at("run"),
          .workspace = object.at("workspace"),
          .time_ns = object.at("time_ns"),
          .expires_ns = object.at("expires_ns"),
          .pid = object.at("pid"),
          .program = object.at("program"),
          .command = object.at("command"),
          .asked_by = object.at("asked_by"),
          .command_line = object.at("command_line"),
          .action = object.at("action"),
          .subject = object.at("subject"),
          .path = object.value("path", ""),
          .target = object.value("target", ""),
          .argv = object.value("argv", Strings()),
          .rule = object.at("rule"),
          .reason = object.at("reason"),
          .whole_process = object.at("whole_process"),
          .impact = decode_impact(object.at("impact"))};
}

// Text from outside ends up on the agent's terminal and in the audit.
std::string cleaned(std::string_view text) {
  constexpr size_t kLongest = 2000;
  return escaped(text.substr(0, kLongest));
}

Answer decode_answer(const json& object) {
  Answer answer{.note = cleaned(object.value("note", "")),
                .instead = cleaned(object.value("instead", "")),
                .by = cleaned(object.value("by", ""))};
  const std::string scope = object.value("scope", "once");
  const std::optional<Scope> known = named(scope, Scope::kAlways);
  if (!known || known == Scope::kTurn) throw Error("scope is once, command or rule");
  answer.scope = *known;
  if (object.contains("only")) {
    answer.only = object["only"].get<Strings>();
    for (std::string& path : *answer.only) path = escaped(unescaped(path));
  }
  return answer;
}

}  // namespace

std::string request_json(const Request& request) { return dumped(encode(request)); }

std::string answer_json(const Answer& answer) {
  return dumped(
      {{"id", answer.id}, {"verdict", name_for(answer.outcome)}, {"scope", name_for(answer.scope)}});
}

std::string held_details(const Request& request) {
  constexpr size_t kMostPathsSent = 1000;
  Impact impact = request.impact;
  if (impact.paths.size() > kMostPathsSent) {
    impact.more_paths += impact.paths.size() - kMostPathsSent;
    impact.paths.resize(kMostPathsSent);
  }
  return dumped({{"impact", encode(impact)}, {"expires", utc_time(request.expires_ns)}});
}

std::string answer_details(const Answer& answer) {
  if (answer.by.empty()) return "";
  json object = {{"decided_by", answer.by}, {"decided_via", answer.via}, {"scope", name_for(answer.scope)}};
  if (!answer.note.empty()) object["note"] = escaped(mask_text(unescaped(answer.note)));
  if (!answer.instead.empty()) object["instead"] = escaped(mask_text(unescaped(answer.instead)));
  if (answer.only) object["only"] = *answer.only;
  return dumped(object);
}

Answer answer_from_output(std::string_view output) {
  constexpr std::string_view kBlank = " \t\r\n";
  output.remove_prefix(std::min(output.size(), output.find_first_not_of(kBlank)));
  output = output.substr(0, output.find_last_not_of(kBlank) + 1);
  if (!output.starts_with('{')) return {.note = cleaned(output)};
  try {
    Answer answer = decode_answer(json::parse(output));
    if (answer.scope == Scope::kAlways) throw Error("only a person can answer for always");
    return answer;
  } catch (const json::exception& error) {
    throw Error(cleaned(error.what()));
  }
}

void serve_desk(ControlServer& control, Desk& desk, const std::string& user,
                std::function<std::vector<Gauge>()> budgets) {
  constexpr auto kOutside = ControlServer::Access::kOutsideOnly;
  control.add("approvals", kOutside, [&desk, budgets = std::move(budgets)](const json&, const Peer&) {
    json reply = {{"held", json::array()}, {"budgets", json::array()}};
    for (const Request& request : desk.look()) {
      json& object = reply["held"].emplace_back(encode(request));
      object["time_ns"] = request.time_ns;
      object["expires_ns"] = request.expires_ns;
    }
    for (const Gauge& gauge : budgets()) {
      if (!gauge.used) continue;
      reply["budgets"].push_back({{"key", name_for(gauge.key)},
                                  {"name", unit_of(gauge.key)},
                                  {"used", *gauge.used},
                                  {"limit", gauge.limit}});
    }
    return reply;
  });
  control.add("answer", kOutside, [&desk, user](const json& request, const Peer& peer) {
    Answer answer = decode_answer(request);
    answer.outcome = request.at("approve").get<bool>() ? Outcome::kApproved : Outcome::kRejected;
    answer.by = peer.uid == geteuid() ? escaped(user) : "uid " + std::to_string(peer.uid);
    answer.via = cleaned(request.value("via", "control socket"));
    return json{{"found", desk.decide(request.at("id"), std::move(answer))}};
  });
}

RunView view_of(const RunRecord& run) {
  const json reply = control_request(run.directory, {{"op", "approvals"}}, kPatience);
  RunView view;
  try {
    for (const json& object : reply.at("held")) view.held.push_back(decode_request(object));
    for (const json& gauge : reply.at("budgets")) {
      view.budgets.push_back(
          {rule_named(gauge.value("key", "")), gauge.at("limit"), gauge.at("used").get<uint64_t>()});
    }
  } catch (const json::exception& error) {
    throw Error("cannot understand run " + escaped(run.id) + ": " + escaped(error.what()));
  }
  return view;
}

bool send_answer(const RunRecord& run, const std::string& id, const Answer& answer) {
  json request = {{"op", "answer"},
                  {"id", id},
                  {"approve", answer.outcome == Outcome::kApproved},
                  {"scope", name_for(answer.scope)},
                  {"note", unescaped(answer.note)},
                  {"instead", unescaped(answer.instead)},
                  {"via", answer.via}};
  if (answer.only) request["only"] = *answer.only;
  return control_request(run.directory, request, kPatience).value("found", false);
}

std::vector<RunRecord> live_runs() {
  std::vector<RunRecord> runs = list_runs();
  std::erase_if(runs,
                [](const RunRecord& run) { return run.exit_code || run.mode.empty() || !is_live(run); });
  return runs;
}

}  // namespace berm
