#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launcher/modes/confine/filter.h"
#include "launcher/modes/confine/grants.h"
#include "launcher/modes/confine/landlock.h"
#include "launcher/modes/confine/plan.h"
#include "launcher/modes/confine/syscall_table.h"

namespace berm {

// The two kernel layers of sealed mode for one run: prepared in the supervisor, entered by the child.
class Cage {
 public:
  struct Options {
    std::string run_directory;  // holds the spare directories
    bool observes = false;
    bool traps_datagrams = false;
    bool traps_exits = false;
    // If set, the run is kept from the terminals that it has not made, but for this one, which may be "".
    std::optional<std::string> only_terminal;
  };

  // Throws Error, naming --mode preload if the kernel cannot seal.
  Cage(const Policy& policy, const Image& image, const Options& options);
  ~Cage() { grants_.remove_spares(); }

  // Lets the program read one of berm's own files.
  void let_read(const std::string& path);

  // Confines the calling process for good, and returns the listener. Throws Error.
  int enter() const;

  const CagePlan& plan() const { return plan_; }
  bool hides_terminals() const { return hides_terminals_; }
  const PassTerms& pass() const { return filter_.pass; }
  const std::vector<SyscallRule>& rules() const { return rules_; }
  Grants& grants() { return grants_; }
  const Grants& grants() const { return grants_; }
  // Whether the broker also sees the reads of programs that the shim does not reach.
  bool traps_reads() const { return filter_.traps_reads; }
  // Whether it is up to the broker to keep signals inside the run, since Landlock cannot.
  bool traps_signals() const { return filter_.traps_signals; }

 private:
  const int abi_;
  const bool hides_terminals_;
  Ruleset ruleset_;
  Grants grants_;
  CagePlan plan_;
  const bool judges_reads_;
  FilterOptions filter_;
  std::vector<SyscallRule> rules_;
  FilterProgram program_;
};

// Throws the Error that says why this machine cannot seal, and what to do.
[[noreturn]] void throw_cannot_seal(const std::string& cause);

// Why installing the filter failed with this errno.
std::string filter_failure(int error);

}  // namespace berm
