#pragma once

#include <functional>
#include <string>
#include <vector>

#include "launcher/base/control/control.h"
#include "launcher/base/runs/runs.h"
#include "launcher/gate/gate.h"
#include "policy/engine/ledger.h"
#include "policy/model/policy.h"

namespace berm {

struct RunOptions {
  std::vector<std::string> command;
  std::string program;  // the file to start, if it is not to be looked up from command[0]
  std::string report;   // --report
  bool observe = false;
  bool dry_run = false;
  bool quiet = false;
  // Undoes a dry run as it ends, and says whether all was restored.
  std::function<bool(const RunRecord&)> take_back;
};

// What the features of one run share.
struct Run {
  Run(RunOptions run_options, Policy run_policy, RunRecord run_record, Ledger& run_ledger)
      : options(std::move(run_options)),
        policy(std::move(run_policy)),
        record(std::move(run_record)),
        ledger(run_ledger),
        gate(*this) {}

  const RunOptions options;
  Policy policy;                         // constant once the features are made
  std::vector<std::string> environment;  // the program's, as NAME=VALUE
  const RunRecord record;
  Ledger& ledger;
  ControlServer control;
  Gate gate;

  // Set by a feature if datagrams with an address, and so sendto and sendmsg, need a verdict.
  bool reviews_datagrams = false;
  // Set by a feature that needs Feature::exiting.
  bool reports_exits = false;

  // Ends every process of the run; berm then prints `reason` and exits with `exit_code`. Any thread.
  std::function<void(int exit_code, const std::string& reason)> stop;
};

}  // namespace berm
