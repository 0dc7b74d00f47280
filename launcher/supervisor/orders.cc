#include "launcher/supervisor/orders.h"

#include <csignal>
#include <nlohmann/json.hpp>

#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using nlohmann::json;

Event grant_files(Ledger& ledger, const json& files) {
  constexpr uint64_t kMost = 1'000'000'000;
  if (!files.is_number_unsigned() || files == 0 || files > kMost)
    throw Error("--files takes a number from 1 to " + std::to_string(kMost));
  ledger.grant(files);
  return {.action = Act::kGrant,
          .rule = RuleKey::kBudget,
          .message = "raised every budget by " + files.dump(),
          .details = json{{"files", files}}.dump()};
}

Event grant_path(Rulebook& rulebook, const std::string& path) {
  if (real_path(path) != path) throw Error(escaped(path) + " is not a real, absolute path");
  rulebook.grant_path(path);
  return {.action = Act::kGrant,
          .path = path,
          .rule = RuleKey::kPathAllow,
          .message = "granted " + escaped(path)};
}

}  // namespace

void serve_orders(ControlServer& control, Rulebook& rulebook, Ledger& ledger, EventBus& events,
                  const StopRun& stop) {
  // `obey` returns the event that records the order.
  const auto add = [&](const char* op, const std::function<Event(const json&)>& obey) {
    control.add(op, ControlServer::Access::kOutsideOnly,
                [&events, obey](const json& request, const Peer& peer) {
                  Event event = obey(request);
                  event.pid = peer.pid;
                  event.program = "berm";
                  events.publish(event);
                  return json::object();
                });
  };
  add("grant_files", [&ledger](const json& request) { return grant_files(ledger, request.at("files")); });
  add("grant_refill", [&ledger](const json&) {
    ledger.refill();
    return Event{.action = Act::kGrant, .rule = RuleKey::kRefill, .message = "started the budgets over"};
  });
  add("grant_path", [&rulebook](const json& request) {
    return grant_path(rulebook, unescaped(request.at("path").get<std::string>()));
  });
  add("stop", [stop](const json&) {
    stop(128 + SIGTERM, "stopped by `berm stop`");
    return Event{.action = Act::kStop, .message = "stopped the run"};
  });
}

}  // namespace berm
