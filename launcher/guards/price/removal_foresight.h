#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "launcher/gate/gate.h"
#include "policy/price/appraiser.h"

namespace berm {

// What an `rm` was told to remove.
struct Removal {
  std::vector<std::string> paths;  // real, but for a last symlink
  bool is_recursive = false;
  bool is_interactive = false;
};

Removal removal_of(std::span<const std::string> argv, const std::string& directory);

// With budget.whole_commands, an `rm` that is sure to pass a budget meets it at its first delete. It counts
// only the files that this turn has not touched, so it errs toward letting the ledger decide.
class RemovalForesight : public Guard {
 public:
  RemovalForesight(Gate& gate, Appraiser& appraiser, ProcessTable& processes)
      : gate_(gate), appraiser_(appraiser), processes_(processes) {}

  std::optional<Refusal> review(Change& change) override;

 private:
  Reason budget_passed_by(const Removal& removal, std::string_view under_way);

  Gate& gate_;
  Appraiser& appraiser_;
  ProcessTable& processes_;
  std::mutex mutex_;
  std::map<uint64_t, Reason> foreseen_;  // for the latest processes, by id
};

}  // namespace berm
