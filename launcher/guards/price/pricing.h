#pragma once

#include <algorithm>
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

  void annotate(Action& action, Caller& caller) override {
    const Marks& marks = caller.process->marks;
    action.by_git = marks.git;
    // A budget must not stop half way what a person has approved by name.
    action.exempt |= marks.discarded && !has_destination(action.op) &&
                     std::binary_search(marks.discarded->begin(), marks.discarded->end(), action.target.path);
    appraiser_.appraise(action);
  }

 private:
  Appraiser appraiser_;
};

}  // namespace berm
