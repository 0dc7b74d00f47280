#include "launcher/cli/parser/launch_options.h"

#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "launcher/base/printing/diagnostics.h"
#include "launcher/base/runs/runs.h"
#include "launcher/cli/listings/dry_run_listing.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {

LaunchOptions::LaunchOptions(bool attended) {
  policy.attended = run.attended = attended;
  run.take_back = take_back_dry_run;
}

void LaunchOptions::declare(Arguments& arguments) {
  policy.declare(arguments);
  arguments.flag("--observe", run.observe, "Refuse nothing, and record what would have been refused");
  arguments.flag("--dry-run", run.dry_run, "Run, list the changes, and put them back");
  arguments.option("--max-cost", "USD", max_cost, "Spend at most this on models: --set spend.max_cost=USD");
  arguments.option("--report", "FILE", run.report, "Write the result there as JSON");
  arguments.flag("-q,--quiet", run.quiet, "Print no banner and no summary");
  arguments.option("--program", "FILE", run.program, "Start this file, with CMD as its whole argument list");
  arguments.rest("CMD", run.command, "The program to run, and its arguments");
}

Policy LaunchOptions::prepare() {
  const std::string door = run.attended ? "berm start" : "berm run";
  if (run.command.empty()) throw Error("name a program to run, as in `" + door + " -- bash`");
  if (!enclosing_run_directory().empty()) {
    throw Error(
        "already inside a run, whose policy holds for everything that it starts; leave out the inner `" +
        (run.attended ? "berm" : door) + "`");
  }
  for (const std::string& dollars : max_cost) policy.settings.push_back("spend.max_cost=" + dollars);
  Policy loaded = policy.load(run.command.front());
  for (const std::string& file : policy.passed_over()) {
    log_warning(escaped(file) + " is not in force, because the workspace is " + escaped(loaded.workspace) +
                "; `" + door + " -C " + escaped(parent_of(file)) + "` uses it");
  }
  for (const std::string& warning : loaded.warnings) log_warning(warning);
  if (!run.report.empty() && !run.report.starts_with('/')) run.report = join_path(real_path("."), run.report);
  if (!policy.directory.empty()) {
    if (chdir(loaded.workspace.c_str()) != 0) throw_errno("cannot enter " + escaped(loaded.workspace));
    setenv("PWD", loaded.workspace.c_str(), 1);
  }
  return loaded;
}

int LaunchOptions::launch(Policy loaded) const { return supervise(run, std::move(loaded), shim_library()); }

}  // namespace berm
