#include "launcher/cli/report/report.h"

#include "launcher/cli/subcommands/all.h"
#include "launcher/records/audit/output_file.h"
#include "launcher/records/status/query.h"
#include "policy/support/error.h"

namespace berm {
namespace {

class ReportCommand : public Subcommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.positional("RUN", run_, "A run's id or its start (default: the newest here)");
    arguments.option("-o,--output", "FILE", output_, "Where to write the page; - is standard output");
  }

  int run() override {
    require_outside("berm report");
    if (output_.empty()) throw Error("say where to write the page, as in `berm report -o run.html`");
    const RunRecord run = find_audited_run(run_);
    OutputFile file(output_ == "-" ? "/dev/stdout" : output_, run.workspace);
    file.check_writable();
    file.replace(render_report(run));
    return 0;
  }

 private:
  std::string run_;
  std::string output_;
};

}  // namespace

const SubcommandEntry kReportCommand{"report", "Write a run as one self-contained HTML page",
                                     "berm report -o /tmp/run.html", make_subcommand<ReportCommand>};

}  // namespace berm
