#pragma once

// What the ProcessTable says of one process.

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace berm {

// What the guards decided about a program as it started. It holds until the process starts another.
struct Marks {
  bool exempt = false;  // by budget.exempt
  bool git = false;     // it is a git that the run cannot have tampered with
  std::shared_ptr<const std::vector<std::string>> removable;  // all that an approved `git clean` may remove
  std::shared_ptr<const std::vector<std::string>>
      discarded;  // the work that a person let git throw away; sorted

  bool any() const { return exempt || git || removable || discarded; }
};

struct ProcessFacts {
  uint64_t id = 0;  // never another process's in this run; 0 for one that is gone, or outside the run
  std::string name;
  uint64_t command = 0;
  Marks marks;
  std::vector<uint64_t> approvals;  // of the held execs that it is, or descends from
};

// What a process is running, as the kernel has it. Between its fork and its exec, that is its parent's.
struct Program {
  std::string file;  // real; one with no name left shows as "/memfd:x (deleted)"
  std::vector<std::string> argv;
};

}  // namespace berm
