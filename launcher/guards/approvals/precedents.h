#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "launcher/gate/request.h"
#include "launcher/guards/approvals/request.h"

namespace berm {

// One command as typed can be several execs. Approved, `npm publish` goes on through env to node; refused, a
// shell tries the next `npm` on its PATH. An answer is a precedent for those execs, once for each step, so
// that running the command again is still a new question. Thread-safe.
class Precedents {
 public:
  // An approval goes into `exec.approvals`, which the process table hands down.
  void set(Exec& exec, const std::string& rule, const Answer& answer);
  std::optional<Answer> follow(const Exec& exec, const std::string& rule);

 private:
  struct Precedent {
    uint64_t process;  // that asked
    uint64_t until;
    std::string rule;
    std::vector<std::string> argv;  // of what a runner such as npx runs, if there is one
    std::set<std::vector<std::string>> steps;
    Answer answer;
  };

  std::mutex mutex_;
  uint64_t made_ = 0;
  std::map<uint64_t, Precedent, std::greater<>> by_number_;
};

}  // namespace berm
