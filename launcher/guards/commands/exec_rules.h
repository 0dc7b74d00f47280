#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "launcher/base/processes/process_table.h"
#include "launcher/gate/guard.h"
#include "launcher/gate/rulebook.h"
#include "launcher/guards/price/git_foresight.h"
#include "policy/commands/command_rules.h"

namespace berm {

// The `commands` section as it applies inside a run, where it also matters who starts a program. It also
// marks history rewrites for the audit.
class ExecRules : public Guard {
 public:
  // `wrapped` is the command that the user gave to `berm run`.
  ExecRules(const Rulebook& rulebook, ProcessTable& processes, GitForesight& foresight,
            const std::vector<std::string>& wrapped);

  void start(pid_t child);

  std::optional<Refusal> review(Exec& exec) override;

 private:
  // That of the rules in force.
  std::shared_ptr<const CommandJudge> current_judge();
  Refusal refusal_for(const CommandVerdict& verdict) const;

  const Rulebook& rulebook_;
  ProcessTable& processes_;
  GitForesight& foresight_;
  const Policy& policy_;
  const std::vector<std::string>& wrapped_;
  pid_t child_ = 0;

  std::mutex mutex_;
  const Policy* judged_ = nullptr;
  std::shared_ptr<const CommandJudge> judge_;
};

}  // namespace berm
