#include "launcher/guards/commands/exec_rules.h"

#include <utility>

#include "launcher/guards/commands/command_mend.h"
#include "launcher/guards/commands/git_effects.h"
#include "launcher/guards/commands/programs.h"
#include "policy/support/files.h"
#include "policy/support/text.h"

namespace berm {

namespace {

using Kind = CommandVerdict::Kind;

}  // namespace

ExecRules::ExecRules(const Rulebook& rulebook, ProcessTable& processes, GitForesight& foresight,
                     const std::vector<std::string>& wrapped)
    : rulebook_(rulebook),
      processes_(processes),
      foresight_(foresight),
      policy_(rulebook.current().policy),
      wrapped_(wrapped) {}

void ExecRules::start(pid_t child) {
  child_ = child;
  current_judge();  // while the child enters the cage, and not at its first exec
}

std::shared_ptr<const CommandJudge> ExecRules::current_judge() {
  const Policy& policy = rulebook_.current().policy;
  const std::lock_guard lock(mutex_);
  if (std::exchange(judged_, &policy) != &policy) judge_ = std::make_shared<const CommandJudge>(policy);
  return judge_;
}

std::optional<Refusal> ExecRules::review(Exec& exec) {
  const auto git = parse_git_command(exec.real_path, exec.argv);
  if (git && rewrites_history(*git)) exec.flag = RuleKey::kHistoryRewrite;
  const auto judge = current_judge();
  CommandVerdict verdict = judge->judge(invocation_of(exec));
  if (verdict.kind == Kind::kAllow) return std::nullopt;

  const Image& image = rulebook_.current().image;
  const auto outer =
      git ? running_git_subcommand(image, processes_.program_of(exec.caller.pid).get()) : std::nullopt;
  const bool is_guardrail = verdict.rule != nullptr && verdict.rule->origin.preset;
  if (git && (is_step_of(*git, outer) || (is_guardrail && foresight_.lifts_guardrail(*git, exec))))
    return std::nullopt;
  const bool is_wrapped = exec.caller.pid == child_ && !exec.spawns && continues_command(exec.argv, wrapped_);
  if (outer || is_wrapped || exec.real_path == read_link("/proc/self/exe")) {
    verdict = judge->judge(invocation_of(exec), true);
  }
  if (verdict.kind == Kind::kAllow) return std::nullopt;
  Refusal refusal = refusal_for(verdict);
  refusal.mend = command_mend(rulebook_.current().policy, exec, verdict.rule);
  if (!exec.complete) refusal.advice = "Its arguments were too long to check; pass fewer at a time.";
  return refusal;
}

Refusal ExecRules::refusal_for(const CommandVerdict& verdict) const {
  const RuleKey key = verdict.key;
  if (key == RuleKey::kShell) {
    return {.rule = key,
            .reason = "commands.shell is false.",
            .advice = "Start programs directly, without a shell."};
  }
  if (verdict.rule == nullptr) {
    constexpr size_t kShown = 12;
    std::vector<std::string> listed;
    for (const Rule& rule : policy_.commands.only.value_or(std::vector<Rule>())) {
      listed.push_back(listed.size() < kShown ? escaped(rule.text) : "...");
      if (listed.size() > kShown) break;
    }
    return {.rule = key,
            .reason =
                "commands.only (" + (listed.empty() ? "nothing" : join(listed, ", ")) + ") does not list it.",
            .advice = "Use what is listed."};
  }
  const Rule& rule = *verdict.rule;
  const bool ask = verdict.kind == Kind::kAsk;
  return {.rule = key,
          .reason = std::string(name_for(key)) + " \"" + escaped(rule.text) + "\" (" +
                    escaped(rule.origin.where()) + ") " +
                    (ask ? "needs a person's approval." : "forbids it."),
          .advice =
              rule.message.empty() ? "Do not try another spelling; go on without it." : escaped(rule.message),
          .ask = ask};
}

}  // namespace berm
