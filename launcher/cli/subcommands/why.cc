#include "launcher/base/printing/diagnostics.h"
#include "launcher/cli/parser/output.h"
#include "launcher/cli/subcommands/all.h"
#include "launcher/records/status/query.h"
#include "launcher/records/status/status.h"

namespace berm {
namespace {

class WhyCommand : public Subcommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.positional("RUN", run_, "A run's id or its start (default: this run, or the newest here)");
    output_.declare(arguments);
  }

  int run() override {
    const bool json = output_.json();
    const RunStatus status = query_status(find_audited_run(run_));
    if (json) {
      for (const Denial& denial : status.denied)
        print_line(denial_json(denial, suggestion_for(denial, status)));
      for (const Denial& probe : status.probed) print_line(denial_json(probe, suggestion_for(probe, status)));
      if (status.denied.empty() && !blind_spot(status).empty()) log_note(blind_spot(status));
    } else {
      for (const std::string& line : why_lines(status)) print_line(line);
    }
    return 0;
  }

 private:
  std::string run_;
  Output output_;
};

}  // namespace

const SubcommandEntry kWhyCommand{"why", "Show a run's latest refusals and what to do about them",
                                  "berm why\nberm why --json", make_subcommand<WhyCommand>};

}  // namespace berm
