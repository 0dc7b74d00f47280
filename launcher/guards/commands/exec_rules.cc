#include "launcher/guards/commands/exec_rules.h"

#include <utility>

#include "launcher/guards/commands/command_mend.h"
#include "launcher/guards/commands/git_effects.h"
#include "launcher/guards/commands/programs.h"
#include "policy/engine/matcher.h"
#include "policy/git/layout.h"
#include "policy/support/files.h"
#include "policy/support/text.h"

namespace berm {

namespace {

using Kind = CommandVerdict::Kind;

// Package managers, build systems and test suites reset their own throwaway clones.
bool works_in_scratch(const GitCommand& git, const Exec& exec, const Image& image) {
  if (!exec.complete || is_redirected(git, exec.environment)) return false;
  const auto layout = find_git_layout(git_directory(git, exec.directory));
  if (!layout) return false;
  const Cursor work_tree(image, layout->work_tree);
  return work_tree.match().path_class == PathClass::kScratch && !work_tree.has(kNodeStricterBelow) &&
         match_path(image, layout->git_dir).path_class == PathClass::kScratch;
}

}  // namespace

ExecRules::ExecRules(const Rulebook& rulebook, ProcessTable& processes,
                     const std::vector<std::string>& wrapped)
    : rulebook_(rulebook), processes_(processes), policy_(rulebook.current().policy), wrapped_(wrapped) {}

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
  // `git stash` clears the work tree with `git reset --hard` and `git clean -f`, once it has saved it. An
  // alias also starts a second git, but cannot bear the name of one of git's own commands.
  if (git && outer && is_among(git->subcommand, "reset|clean") &&
      is_among(*outer, "stash|worktree|merge|pull|rebase|am|cherry-pick|revert")) {
    return std::nullopt;
  }
  const bool is_guardrail = verdict.rule != nullptr && verdict.rule->origin.preset;
  if (is_guardrail && git && is_among(git->subcommand, "reset|clean") &&
      works_in_scratch(*git, exec, image)) {
    return std::nullopt;
  }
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
