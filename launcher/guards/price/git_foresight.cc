#include "launcher/guards/price/git_foresight.h"

#include <algorithm>
#include <iterator>
#include <memory>
#include <utility>

#include "launcher/base/processes/process.h"
#include "launcher/base/processes/relay.h"
#include "launcher/gate/wording.h"
#include "launcher/guards/commands/command_mend.h"
#include "launcher/guards/commands/git_effects.h"
#include "launcher/guards/commands/programs.h"
#include "policy/commands/command_rules.h"
#include "policy/engine/decide.h"
#include "policy/engine/matcher.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

pid_t starter_of(const Exec& exec) {
  return exec.spawns ? exec.caller.pid : process_info(exec.caller.pid).value_or(ProcessInfo{}).parent;
}

std::string some_of(const std::vector<std::string>& paths, const std::string& workspace) {
  constexpr size_t kShown = 5;
  std::vector<std::string> names;
  for (size_t index = 0; index < std::min(paths.size(), kShown); ++index)
    names.push_back(escaped(relative_to(paths[index], workspace)));
  return join(names, ", ") +
         (paths.size() > kShown ? " and " + std::to_string(paths.size() - kShown) + " more" : "");
}

// One allowance can stand for one read-only rule, and must not open the whole home directory.
std::optional<Allowance> opening_of(const std::vector<std::string>& barred, const PathRules& rules) {
  const Match first = match_path(rules.image, barred.front());
  if (first.path_class != PathClass::kReadOnly || first.rule >= rules.policy.filesystem.rules.size() ||
      (first.flags & kRuleLocked) != 0) {
    return std::nullopt;
  }
  std::string_view common = barred.front();
  for (const std::string& path : barred) {
    if (match_path(rules.image, path).rule != first.rule) return std::nullopt;
    while (!is_within(path, common)) common = parent_of(common);
  }
  if (match_path(rules.image, common).rule != first.rule ||
      is_within(real_path(environment_value("HOME")), common)) {
    return std::nullopt;
  }
  return Allowance{Allowance::Kind::kWrite, std::string(common)};
}

}  // namespace

std::vector<std::string> GitForesight::losses_of(const GitCommand& git, const GitPlan& plan) {
  const Image& image = rulebook_.current().image;
  return plan.losses([&](const std::string& path) {
    Action action{.op = Op::kDelete, .target = {.path = path, .kind = FileKind::kFile}, .exempt = true};
    classify(image, action);
    appraiser_.appraise(action);
    const PathClass path_class = action.target.match.path_class;
    // The ledger does not know who wrote an uncounted file.
    if ((git.subcommand == "clean" || plan.is_stashed) && !is_counted(path_class)) return false;
    // git removes a work tree's ignored files even without force.
    if (plan.clears_work_tree && path_class != PathClass::kGuarded) return false;
    // What this turn wrote over content that git holds may go, where it is plainly not meant to be kept.
    const bool is_disposable = plan.names_files || plan.is_stashed || path_class == PathClass::kLenient;
    if (is_disposable && is_own_work(ledger_, path) && !account_of(ledger_, path).paid.risk) return false;
    return !appraiser_.is_held(path);
  });
}

bool GitForesight::lifts_guardrail(const GitCommand& git, const Exec& exec) {
  const auto& [policy, image] = rulebook_.current();
  if (!is_among(git.subcommand, "reset|clean")) return false;
  if (policy.git.ask_before_loss || works_in_scratch(git, exec, image)) return true;
  if (!policy.budget.free_git || git.subcommand != "reset") return false;
  // lint-staged stashes, runs the linters, and after a failure resets and applies the stash.
  Relay::about_to_block();
  const auto query = GitQuery::about(image, git, exec);
  const auto plan = query ? plan_of(git, *query) : std::nullopt;
  return plan && plan->is_stashed && losses_of(git, *plan).empty();
}

std::optional<Refusal> GitForesight::review(Exec& exec) {
  const auto git = parse_git_command(exec.real_path, exec.argv);
  if (!git) return std::nullopt;
  if (git->subcommand.starts_with("diff") && std::ranges::count(git->arguments, "--binary") != 0)
    took_patch_ = starter_of(exec);
  const Image& image = rulebook_.current().image;
  if (!changes_work_tree(*git) || works_in_scratch(*git, exec, image) ||
      is_step_of(*git, running_git_subcommand(image, processes_.program_of(exec.caller.pid).get()))) {
    return std::nullopt;
  }
  Relay::about_to_block();
  const auto query = GitQuery::about(image, *git, exec);
  const auto plan = query ? plan_of(*git, *query) : std::nullopt;
  // What `git clean` cannot remove just stays.
  if (auto refusal = plan && git->subcommand != "clean" ? review_reach(*plan) : std::nullopt) return refusal;
  return review_losses(*git, plan, exec);
}

std::optional<Refusal> GitForesight::review_reach(const GitPlan& plan) {
  const Policy& policy = rulebook_.current().policy;
  const Image& image = rulebook_.current().image;
  const auto is_barred = [&](const std::string& path) {
    const Match match = match_path(image, path);
    return !is_changeable(match.path_class) && !(policy.git.ask_hooks && (match.flags & kRuleGit) != 0);
  };
  std::vector<std::string> barred;
  std::ranges::copy_if(plan.touched, std::back_inserter(barred), is_barred);
  std::ranges::copy_if(plan.overwritten, std::back_inserter(barred),
                       [&](const std::string& path) { return is_barred(path) && !appraiser_.is_held(path); });
  if (barred.empty()) return std::nullopt;
  std::ranges::sort(barred);
  barred.erase(std::unique(barred.begin(), barred.end()), barred.end());

  Action action{.op = Op::kWrite, .target = {.path = barred.front(), .kind = FileKind::kFile}};
  classify(image, action);
  Refusal refusal = refusal_for(policy, ledger_, action, check_paths(action));
  refusal.reason = "git would stop half way, since it has to change " + some_of(barred, policy.workspace) +
                   ": " + refusal.reason;
  refusal.mend = opening_of(barred, rulebook_.current());
  return refusal;
}

std::optional<Refusal> GitForesight::review_losses(const GitCommand& git, const std::optional<GitPlan>& plan,
                                                   Exec& exec) {
  const Policy& policy = rulebook_.current().policy;
  if (!policy.git.ask_before_loss || !(plan ? plan->discards : is_forceful(git))) return std::nullopt;
  // With no repository, git fails by itself.
  if (!plan && !is_redirected(git, exec.environment.entries()) &&
      !find_git_layout(git_directory(git, exec.directory())))
    return std::nullopt;
  // filter-branch works in a tree of its own making, where nothing older can be lost.
  if (!plan && !git.elsewhere && git.subcommand == "clean" &&
      std::ranges::count(exec.environment.entries(), "GIT_WORK_TREE=.") != 0 &&
      appraiser_.is_from_this_turn(git_directory(git, exec.directory()))) {
    return std::nullopt;
  }
  // pre-commit sets unstaged edits aside in a patch, and applies it after the hooks.
  if (git.subcommand == "checkout" && !is_forceful(git) && took_patch_ == starter_of(exec))
    return std::nullopt;
  std::vector<std::string> losses = plan ? losses_of(git, *plan) : std::vector<std::string>();
  if ((plan && losses.empty()) ||
      CommandJudge(policy).judge(invocation_of(exec)).key == RuleKey::kCommandsAllow)
    return std::nullopt;

  Refusal refusal{
      .rule = RuleKey::kAskBeforeLoss,
      .reason = "git.ask_before_loss needs a person's approval, since ",
      .advice = git.subcommand == "clean"
                    ? "`git stash --all` sets such files aside, and `rm` removes those that you name."
                : plan && plan->clears_work_tree
                    ? "`git stash -u` in that work tree sets the work aside, after which this passes."
                    : "`git stash` sets the work aside, after which this passes.",
      .mend = command_mend(policy, exec),
      .ask = true};
  if (!plan) {
    refusal.reason += "berm cannot tell what it would discard.";
    return refusal;
  }
  refusal.reason += "it would discard " + counted(losses.size(), "file") +
                    " that no commit or stash has: " + some_of(losses, policy.workspace) + ".";
  exec.marks.discarded = std::make_shared<const std::vector<std::string>>(std::move(losses));
  return refusal;
}

}  // namespace berm
