#pragma once

#include <cstdint>

#include "launcher/base/processes/relay.h"
#include "launcher/gate/guard.h"
#include "policy/price/appraiser.h"

namespace berm {

// Puts the Appraiser's word on each change. It comes after Exemptions, which marks the gits that it believes.
class Pricing : public Guard {
 public:
  Pricing(const Policy& policy, Ledger& ledger, uint64_t started_ns)
      : appraiser_(policy, ledger, started_ns, Relay::about_to_block) {}

  Appraiser& appraiser() { return appraiser_; }

  bool annotates() const override { return appraiser_.has_a_say(); }
  void annotate(Action& action, Caller& caller) override {
    action.by_git = caller.process->marks.git;
    appraiser_.appraise(action);
  }

 private:
  Appraiser appraiser_;
};

}  // namespace berm
