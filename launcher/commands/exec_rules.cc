#include "launcher/commands/exec_rules.h"

#include "launcher/commands/programs.h"
#include "policy/support/files.h"
#include "policy/support/text.h"

namespace berm {

using Kind = CommandVerdict::Kind;

ExecRules::ExecRules(const Policy& policy, const std::vector<std::string>& wrapped)
    : policy_(policy), wrapped_(wrapped), judge_(policy) {}

std::optional<Refusal> ExecRules::review(const Exec& exec, const Image& image) const {
  CommandVerdict verdict = judge_.judge(invocation_of(exec));
  if (verdict.kind == Kind::kAllow) return std::nullopt;

  const auto git = parse_git_command(exec.real_path, exec.argv);
  const auto outer = git ? running_git_subcommand(image, exec.caller.pid) : std::nullopt;
  // `git stash` clears the work tree with `git reset --hard` and `git clean -f`, once it has saved it. An
  // alias also starts a second git, but cannot bear the name of one of git's own commands.
  if (git && outer && is_among(git->subcommand, "reset|clean") &&
      is_among(*outer, "stash|worktree|merge|pull|rebase|am|cherry-pick|revert")) {
    return std::nullopt;
  }
  const bool is_wrapped = exec.caller.pid == child_ && !exec.spawns && continues_command(exec.argv, wrapped_);
  if (outer || is_wrapped || exec.real_path == read_link("/proc/self/exe")) {
    verdict = judge_.judge(invocation_of(exec), true);
  }
  if (verdict.kind == Kind::kAllow) return std::nullopt;
  Refusal refusal = refusal_for(verdict);
  if (!exec.complete) refusal.advice = "Its arguments were too long to check; pass fewer at a time.";
  return refusal;
}

Refusal ExecRules::refusal_for(const CommandVerdict& verdict) const {
  const std::string key = verdict.key;
  if (key == "commands.shell") {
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
            .advice = "Use what is listed, or ask the user to add it."};
  }
  const Rule& rule = *verdict.rule;
  const bool ask = verdict.kind == Kind::kAsk;
  return {.rule = key,
          .reason = key + " \"" + escaped(rule.text) + "\" (" + escaped(rule.origin.where()) + ") " +
                    (ask ? "needs a person's approval." : "forbids it."),
          .advice = rule.message.empty() ? "Do not try another spelling; go on without it, or ask the user."
                                         : escaped(rule.message),
          .ask = ask};
}

}  // namespace berm
