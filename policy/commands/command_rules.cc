#include "policy/commands/command_rules.h"

#include <algorithm>
#include <tuple>

#include "policy/commands/runners.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

using Kind = CommandVerdict::Kind;
using Purpose = CommandPattern::Purpose;

int layer_of(const Policy& policy, const char* key) {
  const auto found = policy.origins.find(key);
  return found == policy.origins.end() ? 0 : found->second.layer;
}

bool runs_shell(const Candidate& candidate) {
  return is_shell(candidate.name(0)) || is_shell(candidate.name(1));
}

}  // namespace

std::string command_rule_problem(std::string_view text) { return CommandPattern::problem(text); }

bool command_allow_excepts(const Policy::Commands& commands, const Rule& allow) {
  if (commands.only || !commands.shell) return true;
  const CommandPattern pattern(allow.text, Purpose::kPermits);
  const auto lifts = [&](const Rule& rule) {
    if (rule.origin.layer > allow.origin.layer) return false;
    return is_carrier(name_of(rule.text)) || pattern.overlaps(CommandPattern(rule.text, Purpose::kRestricts));
  };
  return std::any_of(commands.deny.begin(), commands.deny.end(), lifts) ||
         std::any_of(commands.ask.begin(), commands.ask.end(), lifts);
}

bool CommandJudge::Entry::outranks(const Entry& other) const {
  return std::tuple(rule->origin.layer, pattern.specificity(), kind) >
         std::tuple(other.rule->origin.layer, other.pattern.specificity(), other.kind);
}

CommandJudge::CommandJudge(const Policy& policy)
    : commands_(policy.commands),
      only_layer_(layer_of(policy, "commands.only")),
      shell_layer_(layer_of(policy, "commands.shell")),
      concerns_all_(commands_.only || !commands_.shell),
      reads_scripts_(!commands_.shell) {
  const auto add = [&](const std::vector<Rule>& rules, Kind kind) {
    for (const Rule& rule : rules) {
      entries_.push_back(
          {kind, &rule, {rule.text, kind == Kind::kAllow ? Purpose::kPermits : Purpose::kRestricts}});
      const std::string_view name = entries_.back().pattern.program_name();
      names_.insert(name);
      concerns_all_ |= name.empty();
      reads_scripts_ |= kind != Kind::kAllow && (name.empty() || is_carrier(name));
    }
  };
  entries_.reserve(commands_.allow.size() + commands_.ask.size() + commands_.deny.size());
  add(commands_.allow, Kind::kAllow);
  add(commands_.ask, Kind::kAsk);
  add(commands_.deny, Kind::kDeny);
  concerns_all_ |= reads_scripts_;
  if (!commands_.only) return;
  for (const Rule& rule : *commands_.only) {
    only_.push_back({Kind::kAllow, &rule, {rule.text, Purpose::kPermits}});
    only_layer_ = std::max(only_layer_, rule.origin.layer);
  }
}

bool CommandJudge::concerns(std::string_view name) const {
  return concerns_all_ || names_.contains(is_git_name(name) ? "git" : name) ||
         names_.contains(plain_name(name));
}

CommandJudge::Finding CommandJudge::examine(Candidate& candidate, bool is_local) const {
  Finding finding;
  if (!concerns(candidate.name(Candidate::kCalledName)) && !concerns(candidate.name(Candidate::kRealName)))
    return finding;
  // An exception for one name does not lift a rule about another: a link called `git` may lead to `rm`.
  const Entry* exceptions[2] = {};
  for (const Entry& entry : entries_) {
    if (!is_local && entry.kind != Kind::kAllow && !entry.rule->origin.preset) continue;
    const std::bitset<2> matched = entry.pattern.match(candidate);
    if (matched.none()) continue;
    bool lifted = false;
    for (int which = 0; which < 2; ++which) {
      if (!matched[which]) continue;
      const bool outranked = exceptions[which] != nullptr && exceptions[which]->outranks(entry);
      if (entry.kind == Kind::kAllow && !outranked) exceptions[which] = &entry;
      // A preset guards against losses, which neither a dry run nor a test database has.
      lifted |= outranked || (entry.rule->origin.preset && candidate.complete() &&
                              (is_rehearsal(candidate.arguments(which)) ||
                               is_for_tests(candidate.arguments(which), candidate.environment())));
    }
    const Entry*& best = entry.kind == Kind::kAllow ? finding.exception : finding.restriction;
    if (!lifted && (best == nullptr || entry.outranks(*best))) best = &entry;
  }
  return finding;
}

// What a runner runs can bring a restriction upon it, but no permission.
const CommandJudge::Entry* CommandJudge::restriction_behind(const Invocation& invocation) const {
  const Entry* highest = nullptr;
  for (const InnerCommand& command : inner_commands(invocation)) {
    const Invocation inner =
        command.invocation(command.is_local ? invocation.environment : nullptr, invocation.complete);
    Candidate candidate(readings_of(inner).back(), inner);
    const Entry* entry = examine(candidate, command.is_local).restriction;
    if (entry != nullptr && (highest == nullptr || entry->kind > highest->kind)) highest = entry;
  }
  return highest;
}

const CommandJudge::Entry* CommandJudge::listed(Candidate& candidate) const {
  for (const Entry& entry : only_) {
    if (entry.pattern.match(candidate).any()) return &entry;
  }
  return nullptr;
}

CommandVerdict CommandJudge::judge(const Invocation& invocation, bool vouched) const {
  const auto matters = [&](std::string_view path) {
    return concerns(name_of(path)) || is_carrier(name_of(path)) || is_runner(name_of(path));
  };
  if (!matters(invocation.path) &&
      (invocation.real_path == invocation.path || !matters(invocation.real_path))) {
    return {};
  }

  std::vector<Reading> readings = readings_of(invocation);
  // The kernel starts a script's interpreter with no further exec.
  std::vector<std::string> script;
  std::string interpreter;
  if (reads_scripts_ && invocation.may_be_script && readings[0].real_path.starts_with('/')) {
    script = interpreter_of(std::string(readings[0].real_path));
  }
  if (!script.empty()) {
    interpreter = real_path(script[0]);
    script.emplace_back(invocation.path);
    if (!invocation.argv.empty())
      script.insert(script.end(), invocation.argv.begin() + 1, invocation.argv.end());
    readings.insert(readings.begin(), {script[0], interpreter, script, true});
  }

  // From the innermost out, since an exception for a script is one for its interpreter too.
  CommandVerdict verdict;
  const auto consider = [&](Kind kind, RuleKey key, const Rule* rule) {
    if (kind > verdict.kind || verdict.key == RuleKey::kNone) verdict = {kind, key, rule};
  };
  int excepted_layer = -1;
  const auto restricts = [&](const Entry* entry) {
    if (entry == nullptr || entry->rule->origin.layer <= excepted_layer) return false;
    consider(entry->kind, entry->kind == Kind::kAsk ? RuleKey::kCommandsAsk : RuleKey::kCommandsDeny,
             entry->rule);
    return true;
  };
  bool permitted = vouched || !commands_.only;
  for (size_t index = readings.size(); index-- > 0;) {
    const Reading& reading = readings[index];
    Candidate candidate(reading, invocation);
    const Finding finding = examine(candidate);
    if (!restricts(finding.restriction) && finding.exception != nullptr) {
      consider(Kind::kAllow, RuleKey::kCommandsAllow, finding.exception->rule);
    }
    if (finding.exception != nullptr) {
      excepted_layer = std::max(excepted_layer, finding.exception->rule->origin.layer);
    }
    if (!commands_.shell && runs_shell(candidate) && !(vouched && reading.carrier) &&
        excepted_layer < shell_layer_) {
      consider(Kind::kDeny, RuleKey::kShell, nullptr);
    }
    // Listing `sh` does not list every program whose "#!" line names it.
    if (const Entry* entry = index == 0 && !script.empty() ? nullptr : listed(candidate)) {
      permitted = true;
      consider(Kind::kAllow, RuleKey::kCommandsOnly, entry->rule);
    }
  }
  restricts(restriction_behind(invocation));
  if (!permitted && excepted_layer < only_layer_) {
    consider(Kind::kDeny, RuleKey::kCommandsOnly, nullptr);
  }
  return verdict;
}

}  // namespace berm
