#pragma once

#include <sys/types.h>

#include <cstdint>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "launcher/gate/request.h"
#include "launcher/guards/approvals/request.h"

namespace berm {

// One command as typed can be several execs. Approved, `npm publish` goes on through env to node; refused, a
// shell tries the next `npm` on its PATH. This carries the answer to those execs, once for each file, so
// that running the command again is still a new question. Thread-safe.
class ExecTrails {
 public:
  void start(const Exec& exec, const std::string& rule, const Answer& answer);
  std::optional<Answer> follow(const Exec& exec, const std::string& rule);
  void spawned(const Caller& caller, pid_t child);

 private:
  struct Trail {
    pid_t pid;
    pid_t spawning_thread;  // while `pid` is still the parent of the process that was meant; else 0
    uint64_t until;
    std::string rule;
    std::vector<std::string> argv;
    std::set<std::string> files;
    Answer answer;
  };

  std::mutex mutex_;
  std::vector<Trail> trails_;
};

}  // namespace berm
