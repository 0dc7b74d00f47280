#include "launcher/records/status/status.h"

#include "launcher/cli/parser/output.h"
#include "launcher/cli/subcommands/all.h"
#include "launcher/records/status/query.h"

namespace berm {
namespace {

class StatusCommand : public Subcommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.positional("RUN", run_, "A run's id or its start (default: this run, or the newest here)");
    output_.declare(arguments);
  }

  int run() override {
    const bool json = output_.json();
    const RunStatus status = query_status(find_audited_run(run_));
    for (const std::string& line : json ? std::vector{status_json(status)} : status_lines(status))
      print_line(line);
    return 0;
  }

 private:
  std::string run_;
  Output output_;
};

}  // namespace

const SubcommandEntry kStatusCommand{"status", "Show what a run has changed and what its budgets have left",
                                     "berm status\nberm status --json", make_subcommand<StatusCommand>};

}  // namespace berm
