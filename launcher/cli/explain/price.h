#pragma once

// What a change would cost at the start of a run, and why.

#include <cstdint>
#include <string>

#include "policy/engine/action.h"
#include "policy/engine/image.h"
#include "policy/model/policy.h"
#include "policy/price/appraiser.h"

namespace berm {

struct Price {
  uint64_t files = 0;
  uint64_t at_risk = 0;
  uint64_t deletes = 0;
  bool loses_history = false;
  bool is_tree = false;  // of a directory with all that it holds
  std::string reason;
};

// For an allowed change by a program other than git. `action` has been appraised, which gave `ground`.
Price price_of(const Policy& policy, const Image& image, Appraiser& appraiser, const Action& action,
               Ground ground);

// "1 of 2000 files, 1 of 200 at risk".
std::string price_text(const Price& price, const Limits& limits);

// The key behind a class that the path rules did not give.
const char* key_for(Ground ground);

}  // namespace berm
