#include "launcher/cli/authoring/learner.h"

#include <algorithm>
#include <utility>

#include "launcher/cli/authoring/generalise.h"
#include "policy/compile/keys.h"
#include "policy/compile/listing.h"
#include "policy/engine/matcher.h"
#include "policy/network/address.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

bool was_stopped(Outcome verdict) { return verdict != Outcome::kAllowed && verdict != Outcome::kDelayed; }

bool is_change(const AuditEvent& event) { return event.path_class.has_value(); }

// Whoever reaches one of these can act as the user, outside the run.
bool leads_outside(std::string_view socket) {
  const std::vector<std::string> signs =
      split("agent ssh gnupg keyring docker podman containerd libvirt systemd bus tmux X11", ' ');
  return std::any_of(signs.begin(), signs.end(),
                     [&](const std::string& sign) { return socket.find(sign) != std::string_view::npos; });
}

bool can_be_lifted(const Key& key) {
  const auto* quantity = std::get_if<QuantityKey>(&key.type);
  return quantity != nullptr ? quantity->may_be_none : std::holds_alternative<RateKey>(key.type);
}

uint64_t largest(const std::map<uint64_t, std::set<std::string>>& groups) {
  size_t most = 0;
  for (const auto& group : groups) most = std::max(most, group.second.size());
  return most;
}

}  // namespace

Learner::Learner(const Policy& base, bool grants_secrets)
    : base_(base), image_(base), judge_(base), grants_secrets_(grants_secrets) {}

void Learner::take(const AuditEvent& event) {
  usage_.files = std::max(usage_.files, event.files_used);
  usage_.deletes = std::max(usage_.deletes, event.deletes_used);
  // A person has ruled on these, and will be asked again.
  if (event.verdict == Outcome::kRejected || event.verdict == Outcome::kApproved ||
      event.verdict == Outcome::kHeld)
    return;
  if (was_stopped(event.verdict)) refused_keys_.insert(name_for(event.rule));
  if (event.action == Act::kExec) {
    take_exec(event);
  } else if (event.action == Act::kConnect) {
    take_connect(event);
  } else if (is_change(event) || event.action == Act::kRead) {
    take_path(event);
  }
}

void Learner::grant(const std::string& key, const std::string& entry, const char* danger) {
  if (danger == nullptr || grants_secrets_) {
    lines_.lists[key].insert(entry);
  } else {
    withheld_.insert(key + ": " + yaml_scalar(entry) + "  (" + danger + ")");
  }
}

void Learner::take_path(const AuditEvent& event) {
  // Under --observe an event for the change itself follows that of the refusal.
  if (event.path_class == PathClass::kGuarded && event.verdict != Outcome::kWouldDeny) {
    if (event.error == 0 || is_refusal(event.verdict)) count(event, event.error == 0);
  }
  if (!was_stopped(event.verdict)) return;
  if (event.rule == RuleKey::kExisting) lines_.values[name_for(event.rule)] = "change";
  if (event.rule == RuleKey::kGuardConfig)
    withheld_.insert("git.guard_config: false  (git's config can run programs)");
  if (event.rule != RuleKey::kPathDeny && event.rule != RuleKey::kPathReadOnly) return;
  take_end(event, event.path);
  if (!event.target.empty()) take_end(event, event.target);
}

void Learner::take_end(const AuditEvent& event, const std::string& path) {
  const Match match = match_path(image_.get(), path);
  const std::string rule = rule_for_path(path, base_.workspace);
  // Python tries to cache what it imports, and does not mind failing.
  if (!path.starts_with('/') || is_changeable(match.path_class) || is_within(path, "/proc") ||
      path.find("/__pycache__") != std::string::npos) {
    return;
  }
  if ((match.flags & kRuleLocked) != 0) {
    withheld_.insert(yaml_scalar(rule) + "  (one of berm's own files, which nothing opens)");
  } else if (match.path_class == PathClass::kDeny) {
    const PathClass needed = is_change(event) ? PathClass::kGuarded : PathClass::kReadOnly;
    grant(key_for(needed), rule, match.rule != kNoRule ? "hidden as a secret" : nullptr);
  } else if (!is_change(event)) {
    return;
  } else if ((match.flags & kRuleGit) != 0) {
    grant(key_for(PathClass::kGuarded), rule, "git may run what is written there");
  } else if (event.directory && own_directory(join_path(path, "x"), base_.workspace).empty()) {
    // Missing directories above a grant may be made without a rule.
    if (event.action == Act::kCreate) return;
    withheld_.insert(yaml_scalar(rule) + "  (a directory that many programs share)");
  } else {
    // A grant must lie at least as deep as the rule that it is to outrank.
    const bool by_glob = match.rule == kNoRule || !base_.filesystem.rules[match.rule].glob.empty();
    const bool is_whole = !by_glob && base_.filesystem.rules[match.rule].base == path;
    const std::string top =
        by_glob || is_whole ? ""
                            : own_directory(event.directory ? join_path(path, "x") : path, base_.workspace);
    Area& area = areas_[{match.rule, top}];
    area.paths.insert(path);
    area.directories.insert(event.directory ? path : std::string(parent_of(path)));
    if (is_within(path, base_.workspace)) count(event, false);
  }
}

void Learner::count(const AuditEvent& event, bool charged) {
  if (event.directory && event.action != Act::kRename) return;
  ++usage_.writes;
  usage_.by_process[event.pid].insert(event.path);
  if (event.command != 0) usage_.by_command[event.command].insert(event.path);
  if (charged) return;
  usage_.more_files.insert(event.path);
  if (event.action == Act::kDelete) usage_.more_deletes.insert(event.path);
}

void Learner::take_exec(const AuditEvent& event) {
  if (event.argv.empty()) return;
  const std::string program(name_of(event.path));
  if (command_rule_problem(program).empty()) programs_.insert(program);
  if (!was_stopped(event.verdict)) return;
  if (event.rule == RuleKey::kPathDeny) return take_end(event, event.path);
  if (event.rule == RuleKey::kShell) lines_.values[name_for(event.rule)] = "true";
  if (event.rule != RuleKey::kCommandsDeny && event.rule != RuleKey::kCommandsAsk) return;
  const CommandVerdict verdict = judge_.judge({event.path, "", event.argv});
  if (verdict.kind != CommandVerdict::Kind::kAllow && verdict.rule != nullptr)
    grant("commands.allow", verdict.rule->text);
}

void Learner::take_connect(const AuditEvent& event) {
  if (event.target.starts_with('/') || event.target.starts_with('@')) {
    if (event.rule != RuleKey::kSockets || !was_stopped(event.verdict)) return;
    return grant(name_for(event.rule),
                 event.target[0] == '@' ? event.target : rule_for_path(event.target, base_.workspace),
                 leads_outside(event.target) ? "it acts as the user, outside the run" : nullptr);
  }
  const auto destination = Destination::parse(event.target);
  if (!destination) return;
  if (was_stopped(event.verdict) && destination->address && destination->address->is_link_local()) {
    grant("network.allow", event.target, "cloud machines keep credentials there");
  } else if (was_stopped(event.verdict) && event.rule == RuleKey::kNetworkDeny) {
    grant("network.allow", event.target, "network.deny names it");
  } else {
    reached_hosts_.insert(event.target);
  }
}

void Learner::add_areas(Lines& lines) const {
  std::map<std::string, std::set<std::string>> loose;
  const auto key_of = [&](const std::string& path) {
    if (is_within(path, base_.workspace)) return key_for(PathClass::kGuarded);
    const bool disposable = is_within(path, "/dev") || path.find("/.cache/") != std::string::npos;
    return key_for(disposable ? PathClass::kScratch : PathClass::kUncounted);
  };
  for (const auto& [place, area] : areas_) {
    if (place.second.empty()) {
      for (const std::string& path : area.paths)
        loose[key_of(path)].insert(rule_for_path(path, base_.workspace));
    } else {
      const std::string directory = common_directory(area.directories);
      lines.lists[key_of(directory)].insert(rule_for_path(directory, base_.workspace));
    }
  }
  for (const auto& [key, rules] : loose) lines.lists[key].merge(fold_companions(rules));
}

void Learner::add_limits(Lines& lines) const {
  for (const Key& key : all_keys()) {
    const std::string name(key.name);
    if (can_be_lifted(key) && refused_keys_.contains(name)) lines.values[name] = "none";
  }
  if (refused_keys_.contains("watchdog.breaker")) lines.values["watchdog.breaker.failures"] = "none";
  if (refused_keys_.contains("approval.ask")) lines.values["approval.ask"] = "none";
  const auto fit = [&](const std::string& key, uint64_t limit, uint64_t needed) {
    // A change is refused by one rule only, which may hide the others that it would have met.
    const bool outgrown = needed > limit && !refused_keys_.empty();
    if (refused_keys_.contains(key) || outgrown) lines.values[key] = std::to_string(with_headroom(needed));
  };
  const Limits& limits = base_.limits;
  fit("budget.max_files", limits.max_files, usage_.files + usage_.more_files.size());
  fit("budget.max_deletes", limits.max_deletes, usage_.deletes + usage_.more_deletes.size());
  fit("budget.max_writes", limits.max_writes, usage_.writes);
  fit("budget.max_files_per_process", limits.max_files_per_process, largest(usage_.by_process));
  fit("budget.max_files_per_command", limits.max_files_per_command, largest(usage_.by_command));
}

std::string Learner::text() const {
  Lines lines = lines_;
  add_areas(lines);
  add_limits(lines);
  if (refused_keys_.contains("network.only")) lines.lists["network.only"] = host_rules_for(reached_hosts_);
  if (refused_keys_.contains("commands.only")) lines.lists["commands.only"] = programs_;

  std::string text;
  std::string_view open;
  for (const Key& key : all_keys()) {
    const auto list = lines.lists.find(std::string(key.name));
    const auto value = lines.values.find(std::string(key.name));
    if (value == lines.values.end() && (list == lines.lists.end() || list->second.empty())) continue;
    const std::string_view section = key.name.substr(0, key.name.find('.'));
    if (std::exchange(open, section) != section) text.append(section).append(":\n");
    text.append("  ").append(key.name.substr(section.size() + 1)).append(":");
    if (value != lines.values.end()) {
      text.append(" ").append(value->second).append("\n");
      continue;
    }
    text += "\n";
    for (const std::string& entry : list->second) text += "    - " + yaml_scalar(entry) + "\n";
  }
  if (!withheld_.empty())
    text += "# Left out, and so still refused. `berm learn --secrets` grants the paths, hosts and sockets.\n";
  for (const std::string& line : withheld_) text += "#   " + line + "\n";
  return text;
}

}  // namespace berm
