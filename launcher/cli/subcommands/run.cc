#include <unistd.h>

#include "launcher/base/printing/diagnostics.h"
#include "launcher/base/runs/runs.h"
#include "launcher/cli/listings/dry_run_listing.h"
#include "launcher/cli/parser/policy_options.h"
#include "launcher/cli/subcommands/all.h"
#include "launcher/supervisor/supervisor.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

class RunCommand : public Subcommand {
 public:
  void declare(Arguments& arguments) override {
    policy_.declare(arguments);
    arguments.flag("--observe", options_.observe, "Refuse nothing, and record what would have been refused");
    arguments.flag("--dry-run", options_.dry_run, "Run, list the changes, and put them back");
    arguments.option("--report", "FILE", options_.report, "Write the result there as JSON");
    arguments.flag("-q,--quiet", options_.quiet, "Print no banner and no summary");
    arguments.option("--program", "FILE", options_.program,
                     "Start this file, with CMD as its whole argument list");
    arguments.rest("CMD", options_.command, "The program to run, and its arguments");
  }

  int run() override {
    if (options_.command.empty()) throw Error("name a program to run, as in `berm run -- bash`");
    if (!enclosing_run_directory().empty()) {
      throw Error(
          "already inside a run, whose policy holds for everything that it starts; leave out the inner `berm "
          "run`");
    }
    Policy policy = policy_.load(options_.command.front());
    for (const std::string& warning : policy.warnings) log_warning(warning);
    if (!options_.report.empty() && !options_.report.starts_with('/')) {
      options_.report = join_path(real_path("."), options_.report);
    }
    if (!policy_.directory.empty()) {
      if (chdir(policy.workspace.c_str()) != 0) throw_errno("cannot enter " + escaped(policy.workspace));
      setenv("PWD", policy.workspace.c_str(), 1);
    }
    return supervise(options_, std::move(policy), shim_library());
  }

 private:
  PolicyOptions policy_;
  RunOptions options_{.take_back = take_back_dry_run};
};

}  // namespace

const SubcommandEntry kRunCommand{"run", "Run a program under a policy",
                                  "berm run -- claude\n"
                                  "berm run -p strict -- ./migrate.sh\n"
                                  "berm run --set budget.max_files=10 --report result.json -- make fix\n"
                                  "berm run --observe -- npm test",
                                  make_subcommand<RunCommand>};

}  // namespace berm
