#pragma once

#include <sys/types.h>

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "launcher/base/processes/process_table.h"
#include "launcher/gate/guard.h"
#include "launcher/gate/rulebook.h"
#include "launcher/guards/price/git_plan.h"
#include "policy/price/appraiser.h"

namespace berm {

// Judges a git command by what it is about to do. git carries on past a file that it cannot write, and may
// even exit 0, so a command that could not finish is refused before it starts. With git.ask_before_loss, one
// that would throw uncommitted work away is held with the list.
class GitForesight : public Guard {
 public:
  GitForesight(const Rulebook& rulebook, Ledger& ledger, Appraiser& appraiser, ProcessTable& processes)
      : rulebook_(rulebook), ledger_(ledger), appraiser_(appraiser), processes_(processes) {}

  static bool is_wanted(const Policy& policy) { return policy.budget.free_git || policy.git.ask_before_loss; }

  // Whether a preset's rule against the command has nothing to guard here.
  bool lifts_guardrail(const GitCommand& git, const Exec& exec);

  std::optional<Refusal> review(Exec& exec) override;

 private:
  std::vector<std::string> losses_of(const GitCommand& git, const GitPlan& plan);
  std::optional<Refusal> review_reach(const GitPlan& plan);
  std::optional<Refusal> review_losses(const GitCommand& git, const std::optional<GitPlan>& plan, Exec& exec);

  const Rulebook& rulebook_;
  Ledger& ledger_;
  Appraiser& appraiser_;
  ProcessTable& processes_;
  // The process that last had git print a patch that can be applied again.
  std::atomic<pid_t> took_patch_ = 0;
};

}  // namespace berm
