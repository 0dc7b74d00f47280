#pragma once

#include <vector>

#include "launcher/base/processes/process_table.h"
#include "launcher/gate/guard.h"
#include "launcher/gate/rulebook.h"
#include "policy/commands/pattern.h"

namespace berm {

// Marks the processes that budget.exempt covers, and the gits that can be believed.
class Exemptions : public Guard {
 public:
  Exemptions(const Rulebook& rulebook, ProcessTable& processes);

  void annotate(Action& action, Caller& caller) override { action.exempt = caller.process->marks.exempt; }
  std::optional<Refusal> review(Exec& exec) override;

 private:
  bool is_named(const Exec& exec, const Image& image) const;

  const Rulebook& rulebook_;
  ProcessTable& processes_;
  std::vector<CommandPattern> patterns_;
  bool only_git_ = true;
};

}  // namespace berm
