#include "launcher/supervisor/orders.h"

#include <algorithm>
#include <csignal>
#include <memory>
#include <mutex>
#include <nlohmann/json.hpp>

#include "launcher/base/runs/runs.h"
#include "launcher/gate/mends.h"
#include "launcher/guards/allowances/remember.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using nlohmann::json;

uint64_t granted_count(const json& request, const std::string& name) {
  const json& count = request.at(name);
  if (!count.is_number_unsigned() || count == 0 || count > kMostGranted)
    throw Error("--" + name + " takes a number from 1 to " + std::to_string(kMostGranted));
  return count;
}

Event grant_changes(Ledger& ledger, uint64_t changes) {
  ledger.grant_changes(changes);
  return {.action = Act::kGrant,
          .rule = RuleKey::kBudget,
          .message = "raised every budget that counts no loss by " + std::to_string(changes),
          .details = json{{"changes", changes}}.dump()};
}

void follow_budgets(const Policy& policy, Ledger& ledger) {
  for (unsigned index = 0; index < kBudgetCount; ++index) {
    const auto budget = static_cast<Budget>(index);
    ledger.raise(budget, budget_limit(policy, budget));
  }
}

Event grant_files(Ledger& ledger, uint64_t files) {
  ledger.grant(files);
  return {.action = Act::kGrant,
          .rule = RuleKey::kBudget,
          .message = "raised every budget by " + std::to_string(files),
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

// Landlock's grants are fixed at the start. The broker opens the rest for programs that ask through libc.
std::string caveat_for(const Policy& policy, const Allowance& allowance, bool added, const Cage* cage) {
  using Kind = Allowance::Kind;
  if (allowance.kind == Kind::kSet) {
    const auto has_its_key = [&](const Allowance& other) {
      return other.kind == Kind::kSet &&
             other.value.starts_with(allowance.value.substr(0, allowance.value.find('=') + 1));
    };
    const bool is_fine =
        added ? reaches_live_run(policy, allowance) : std::ranges::any_of(policy.allowances, has_its_key);
    return is_fine ? "" : "it keeps the settings that it started with, so a new run is needed";
  }
  if (allowance.kind == Kind::kCredential && added &&
      std::ranges::count(policy.credentials.ask, allowance.value, &Rule::text) +
              std::ranges::count(policy.credentials.lend, allowance.value, &Rule::text) ==
          0)
    return "it did not start with that credential, so a new run is needed";
  if (allowance.kind == Kind::kDatabase) return "follows this from its next connection on";
  if (allowance.kind != Kind::kRead && allowance.kind != Kind::kWrite) return "";
  const std::string path = escaped(allowance.value);
  if (!added) return "if it started with access to " + path + ", it may keep that until it ends";
  if (cage == nullptr || cage->grants().names(allowance.value, Grants::Access::kRead)) return "";
  return cage->traps_reads()
             ? "follows this from now on, but a new run is needed to start a program in " + path
             : "follows this from now on, but a new run is needed for Go programs such as gh, and static "
               "ones, to read " +
                   path;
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
  add("grant_files",
      [&ledger](const json& request) { return grant_files(ledger, granted_count(request, "files")); });
  add("grant_changes",
      [&ledger](const json& request) { return grant_changes(ledger, granted_count(request, "changes")); });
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

void serve_allowances(ControlServer& control, Rulebook& rulebook, Ledger& ledger, EventBus& events,
                      const Cage* cage, std::function<void()> changed) {
  // Anyone may ask, a supervisor too: the request carries nothing, and the store is out of a run's reach.
  const AllowanceStore store(state_directory(), rulebook.current().policy.workspace);
  control.add(kAllowancesOp, ControlServer::Access::kAnywhere,
              [&rulebook, &ledger, &events, cage, store, changed = std::move(changed),
               mutex = std::make_shared<std::mutex>()](const json&, const Peer& peer) {
                const std::lock_guard lock(*mutex);
                const std::vector<Allowance> now = store.read();
                const std::vector<Allowance> before = rulebook.remember(now);
                const Policy& policy = rulebook.current().policy;
                follow_budgets(policy, ledger);
                changed();
                std::vector<std::string> caveats;
                const auto record = [&](const std::vector<Allowance>& these,
                                        const std::vector<Allowance>& but, bool added) {
                  for (const Allowance& each : these) {
                    if (each.is_grant() || std::count(but.begin(), but.end(), each) != 0) continue;
                    events.publish({.pid = peer.pid,
                                    .program = "berm",
                                    .action = Act::kGrant,
                                    .message = (added ? "remembered that runs " : "forgot that runs ") +
                                               effect_of(each)});
                    const std::string caveat = caveat_for(policy, each, added, cage);
                    if (!caveat.empty() && std::count(caveats.begin(), caveats.end(), caveat) == 0)
                      caveats.push_back(caveat);
                  }
                };
                record(now, before, true);
                record(before, now, false);
                return json{{"caveat", join(caveats, "; ")}};
              });
}

}  // namespace berm
