#include "launcher/guards/allowances/remember.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <nlohmann/json.hpp>

#include "launcher/base/control/control.h"
#include "launcher/base/processes/process.h"
#include "launcher/base/runs/runs.h"
#include "launcher/guards/approvals/wire.h"
#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Kind = Allowance::Kind;

// The process that an allowance of the form "PID:START" is about, or 0.
pid_t process_of(const Allowance& allowance) {
  char* end = nullptr;
  const long pid = strtol(allowance.value.c_str(), &end, 10);
  return allowance.kind == Kind::kSignal && *end == ':' ? static_cast<pid_t>(pid) : 0;
}

bool has_lapsed(const Allowance& allowance) {
  const pid_t pid = process_of(allowance);
  if (pid == 0) return false;
  const auto process = process_info(pid);
  return !process || lasting_name(*process) != allowance.value;
}

bool replaces(const Allowance& next, const Allowance& earlier) {
  if (next.kind != earlier.kind) return false;
  // Each refused request has an entry of its own.
  if (next.kind == Kind::kSet && !next.value.starts_with("http.allow="))
    return earlier.value.starts_with(next.value.substr(0, next.value.find('=') + 1));
  return next.is_grant() || next.value == earlier.value;
}

}  // namespace

std::string effect_of(const Allowance& allowance) {
  const std::string value = escaped(allowance.value);
  switch (allowance.kind) {
    case Kind::kRead:
      return "may read " + value;
    case Kind::kWrite:
      return "may read and change " + value;
    case Kind::kHost:
    case Kind::kSocket:
      return "may connect to " + value;
    case Kind::kCommand:
      return "may run `" + value + "`";
    case Kind::kSignal:
      return process_of(allowance) != 0 ? "may signal process " + std::to_string(process_of(allowance))
                                        : "may signal any process called " + value;
    case Kind::kUnasked:
      return "need no approval for " + value;
    case Kind::kCredential:
      return "may use the credential " + value;
    case Kind::kDatabase:
      return "may do anything to the data of " + value;
    case Kind::kGitSetting:
      return "may change " + value + " in a repository's config";
    case Kind::kSet:
      return "have " + value;
    case Kind::kChanges:
      return "get " + value + " more of every budget that counts no loss, the next one only";
    case Kind::kFiles:
      break;
  }
  return "get " + value + " more of every budget, the next one only";
}

void remember(const AllowanceStore& store, const std::vector<Allowance>& allowances) {
  store.edit([&](std::vector<Allowance>& known) {
    std::erase_if(known, has_lapsed);
    for (const Allowance& next : allowances) {
      std::erase_if(known, [&](const Allowance& earlier) { return replaces(next, earlier); });
      known.push_back(next);
    }
  });
}

std::vector<std::string> tell_live_runs(const AllowanceStore& store) {
  std::vector<std::string> lines;
  for (const RunRecord& run : live_runs()) {
    if (!is_within(run.workspace, store.root()) ||
        AllowanceStore(state_directory(), run.workspace).root() != store.root()) {
      continue;
    }
    try {
      const nlohmann::json reply = control_request(run.directory, {{"op", kAllowancesOp}}, 5 * kSecond);
      const std::string caveat = reply.value("caveat", "");
      lines.push_back("run " + run.id + (caveat.empty() ? " follows this from now on" : ": " + caveat));
    } catch (const Error& failure) {
      if (is_live(run))
        lines.push_back("run " + run.id + " could not be told, so a new run is needed: " + failure.what());
    }
  }
  return lines;
}

void take_grants(const std::string& workspace, const std::vector<Allowance>& loaded, Ledger& ledger) {
  if (std::ranges::none_of(loaded, &Allowance::is_grant)) return;
  AllowanceStore(state_directory(), workspace).edit([&](std::vector<Allowance>& known) {
    for (const auto& [kind, value] : known) {
      if (kind == Kind::kFiles) ledger.grant(strtoull(value.c_str(), nullptr, 10));
      if (kind == Kind::kChanges) ledger.grant_changes(strtoull(value.c_str(), nullptr, 10));
    }
    std::erase_if(known, std::mem_fn(&Allowance::is_grant));
  });
}

}  // namespace berm
