#pragma once

#include <cstdint>
#include <string>

#include "launcher/base/runs/runs.h"

namespace berm {

struct Verification {
  uint64_t events = 0;  // that were found sound
  bool sealed = false;  // so that none can be missing from the end
  std::string head;     // the chain's last sound hash, in hex
  std::string problem;  // empty if there is none
};

// Follows the hash chain of a run's audit. Throws Error only for an audit of a newer version.
Verification verify_audit(const RunRecord& run);

}  // namespace berm
