#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "launcher/records/journal/format.h"
#include "policy/model/policy.h"

namespace berm {

// Notices when the workspace loses scratch that was there before the run. No call shows that, since Landlock
// alone stands over scratch, so it compares with a small sample taken at the start. Thread-safe.
class ScratchWatch {
 public:
  explicit ScratchWatch(const Policy& policy);

  // For a directory that is scratch by a pattern such as `**/venv`, and is about to be removed.
  void watch(const std::string& directory, uint64_t born_before_ns);

  // A kGone entry for each path that has gone since the last call.
  std::vector<Entry> take_losses();

 private:
  struct Watched {
    FileState state;
    std::map<std::string, bool> names;  // some of its entries, and whether each is a directory
  };

  void sample(const std::string& directory, int levels);

  std::mutex mutex_;
  std::map<std::string, Watched> watched_;
};

}  // namespace berm
