#pragma once

#include <optional>
#include <string_view>

#include "launcher/gate/request.h"
#include "policy/engine/ledger.h"
#include "policy/image/compiled_image.h"
#include "policy/model/policy.h"

namespace berm {

// approval.ask: which actions that the policy allows are still put to a person. Thread-safe.
class Triggers {
 public:
  explicit Triggers(const Policy::Approval& approval);

  // `action` is classified. With no ledger, no file was made in the run.
  std::optional<Refusal> for_change(const Action& action, Ledger* ledger) const;
  std::optional<Refusal> for_connect(std::optional<uint16_t> port) const;
  // `word` is a kind of action, such as "exec".
  std::optional<Refusal> for_every(std::string_view word) const;

 private:
  const PathRule* covering(const Target& end, bool moves) const;

  const Policy::Approval& approval_;
  std::optional<CompiledImage> paths_;
};

}  // namespace berm
