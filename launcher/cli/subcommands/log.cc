#include "launcher/cli/listings/log_listing.h"
#include "launcher/cli/parser/number.h"
#include "launcher/cli/parser/output.h"
#include "launcher/cli/subcommands/all.h"
#include "launcher/records/status/query.h"
#include "launcher/records/turns/turn_list.h"
#include "policy/support/error.h"

namespace berm {
namespace {

class LogCommand : public Subcommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.positional("RUN", run_, "A run's id or its start (default: the newest here)");
    arguments.flag("-f,--follow", follow_, "Keep printing until the run ends");
    arguments.flag("-a,--all", all_, "Fold nothing of an attended run");
    arguments.flag("--by-command", by_command_, "Group the events by the command that caused them");
    arguments.flag("--denied", filter_.denied, "Only what was refused, or would have been");
    arguments.option("--action", "NAME", filter_.actions, "Only this action, such as delete or exec");
    arguments.option("--verdict", "NAME", filter_.verdicts, "Only this verdict, such as held");
    arguments.option("--rule", "KEY", filter_.rules, "Only what this policy key or section decided");
    arguments.option("--path", "PATH", filter_.paths, "Only what touched PATH or something beneath it");
    arguments.option("--command", "N", command_, "Only the events of command N");
    arguments.option("--turn", "N", turn_, "Only the events of turn N");
    arguments.option("--after", "SEQ", after_, "Only the events after this one");
    output_.declare(arguments);
  }

  int run() override {
    require_outside("berm log");
    if (follow_ && by_command_) throw Error("give either --follow or --by-command, not both");
    if (!command_.empty()) filter_.command = whole_number("--command", command_);
    filter_.turn = only_number("--turn", turn_);
    if (!after_.empty()) filter_.after = whole_number("--after", after_);
    filter_.prepare();
    const LogStyle style{.json = output_.json(), .colour = output_.colour()};
    const RunRecord run = find_audited_run(run_);
    if (filter_.turn && !follow_) turn_numbered(read_turns(run), *filter_.turn, run);
    if (by_command_) {
      print_log_by_command(run, filter_, style);
    } else if (run.attended && !all_ && !style.json && !filter_.is_selective()) {
      print_highlights(run, filter_, style, follow_);
    } else {
      print_log(run, filter_, style, follow_);
    }
    return 0;
  }

 private:
  std::string run_;
  bool follow_ = false;
  bool all_ = false;
  bool by_command_ = false;
  std::string command_;
  std::vector<std::string> turn_;
  std::string after_;
  LogFilter filter_;
  Output output_;
};

}  // namespace

const SubcommandEntry kLogCommand{
    "log", "Show the audit of a run",
    "berm log --denied\nberm log --follow --json\nberm log --action delete --path src\nberm log --by-command",
    make_subcommand<LogCommand>};

}  // namespace berm
