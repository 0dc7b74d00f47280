#include "launcher/gate/signals.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "launcher/base/processes/script.h"
#include "policy/support/text.h"

namespace berm {
namespace {

std::string signal_name(int number) {
  const char* const name = sigabbrev_np(number);
  return name != nullptr ? std::string("SIG") + name : "signal " + std::to_string(number);
}

// The supervisor, its group and its helpers. All else beneath it is the run.
bool is_berm_itself(const OutsideSignal& wanted) {
  const pid_t pid = wanted.target.pid;
  if (pid == getpid() || (wanted.to_group && pid == getpgrp())) return true;
  for (auto at = process_info(pid); at && at->parent > 0; at = process_info(at->parent)) {
    if (at->parent == getpid()) return true;
  }
  return false;
}

bool may_be_signalled(const Policy& policy, const ProcessInfo& target) {
  return !policy.network.dry_run && std::ranges::any_of(policy.allowances, [&](const Allowance& allowance) {
    return allowance.kind == Allowance::Kind::kSignal &&
           (allowance.value == lasting_name(target) || allowance.value == target.name);
  });
}

}  // namespace

Ruling review_signal(Gate& gate, Caller& caller, const OutsideSignal& wanted) {
  const Policy& policy = gate.rules().policy;
  const ProcessInfo& target = wanted.target;
  const bool is_allowed = may_be_signalled(policy, target);
  // It only asks whether the process lives. A script that is told "no" goes on to take that process's lock.
  if (wanted.number == 0) return {.error = policy.outside.ask_signals || is_allowed ? 0 : EPERM};

  const std::string name = signal_name(wanted.number);
  Event event = gate.event_for(caller, Act::kSignal);
  event.target =
      target.name + (wanted.to_group ? " (process group " : " (pid ") + std::to_string(target.pid) + ")";
  event.details = nlohmann::json{{"signal", name}, {"target_pid", target.pid}}.dump();
  Refusal refusal{.error = EPERM, .rule = RuleKey::kSignals, .details = event.details};
  if (is_berm_itself(wanted)) {
    // `pkill -f` finds its pattern in berm's own command line.
    refusal.reason = "it is berm itself.";
    refusal.probe = Probe::kHarmless;
    refusal.firm = true;
    return gate.refuse(std::move(event), refusal);
  }
  if (!is_allowed) {
    refusal.ask = policy.outside.ask_signals;
    refusal.reason = std::string("this run did not start it, so ") + name +
                     (refusal.ask ? " needs a person's approval" : " is not sent") + " (outside.signals).";
    refusal.advice = "Leave it running; a server of your own can take another port.";
    if (!policy.network.dry_run) refusal.mend = {Allowance::Kind::kSignal, lasting_name(target)};
    refusal.effect = "sends " + name + " to " + command_summary(process_arguments(target.pid)) +
                     (wanted.to_group ? ", and to the rest of its group" : "");
    Ruling ruling = gate.refuse_or_ask(event, refusal, caller);
    if (ruling.error != 0 || gate.observes()) return ruling;
  }
  gate.publish(event);
  return {};
}

}  // namespace berm
