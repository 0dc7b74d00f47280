#pragma once

#include <sys/types.h>

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "launcher/gate/request.h"
#include "policy/commands/command_rules.h"
#include "policy/engine/image.h"

namespace berm {

// The command rules as they apply inside a run, where it also matters who starts a program. Thread-safe.
class ExecRules {
 public:
  // `wrapped` is the command that the user gave to `berm run`. Both must outlive this.
  ExecRules(const Policy& policy, const std::vector<std::string>& wrapped);

  void started(pid_t child) { child_ = child; }

  std::optional<Refusal> review(const Exec& exec, const Image& image) const;

 private:
  Refusal refusal_for(const CommandVerdict& verdict) const;

  const Policy& policy_;
  const std::vector<std::string>& wrapped_;
  CommandJudge judge_;
  std::atomic<pid_t> child_ = 0;
};

}  // namespace berm
