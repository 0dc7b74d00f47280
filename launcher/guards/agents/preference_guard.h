#pragma once

#include <optional>
#include <string>
#include <utility>

#include "launcher/gate/guard.h"
#include "policy/model/policy.h"

namespace berm {

// Claude Code keeps the choices of /model and /config in the file that also names its hooks and permissions.
// It saves by renaming a finished file over that one, which is the moment to compare the two.
class PreferenceGuard : public Guard {
 public:
  struct Options {
    std::string file;             // a real path
    bool in_bypass_mode = false;  // the person asked for it, and may put its notice away for good
  };

  // Makes `file` changeable, if only the agent's preset keeps it read-only, and says whether it did. The run
  // then needs this guard.
  static bool open_up(Policy& policy, const std::string& file);

  explicit PreferenceGuard(Options options) : options_(std::move(options)) {}

  std::optional<Refusal> review(Change& change) override;

 private:
  std::optional<Refusal> compare(const std::string& source) const;

  const Options options_;
};

}  // namespace berm
