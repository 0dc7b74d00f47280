#pragma once

#include <string_view>
#include <vector>

#include "launcher/gate/request.h"
#include "launcher/guards/commands/exec_tags.h"
#include "policy/commands/pattern.h"
#include "policy/engine/image.h"
#include "policy/model/policy.h"

namespace berm {

// budget.exempt: which processes' changes are not counted. Thread-safe.
class Exemptions {
 public:
  explicit Exemptions(const std::vector<Rule>& rules);

  void note(const Exec& exec, const Image& image);
  void spawned(const Caller& caller, pid_t child) { tags_.spawned(caller, child); }
  bool covers(pid_t pid) { return tags_.find(pid) != nullptr; }

 private:
  bool is_named(const Exec& exec, const Image& image) const;

  std::vector<CommandPattern> patterns_;
  bool only_git_ = true;
  ExecTags tags_;
};

}  // namespace berm
