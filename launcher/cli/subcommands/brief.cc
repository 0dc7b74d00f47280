#include "launcher/cli/brief/brief.h"

#include "launcher/base/printing/diagnostics.h"
#include "launcher/cli/parser/output.h"
#include "launcher/cli/subcommands/all.h"
#include "launcher/records/status/query.h"
#include "policy/support/error.h"

namespace berm {
namespace {

// The command's result matters more than the budget, so a supervisor that does not answer is only a warning.
RunStatus enclosing_status(uint64_t after) {
  if (enclosing_run_directory().empty()) return {};
  try {
    return query_status(find_run(""), after);
  } catch (const Error& failure) {
    log_warning(failure.what());
    return {};
  }
}

class BriefCommand : public Subcommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.flag("--json", json_, "Print JSON (the default)");
    arguments.flag("--text", text_, "Print text");
    arguments.rest("CMD", command_, "The command and its arguments");
  }

  int run() override {
    if (json_ && text_) throw Error("give either --json or --text, not both");
    if (command_.empty()) throw Error("name a command to run, as in `berm brief -- make test`");
    const uint64_t before = enclosing_status(UINT64_MAX).events;
    const Capture captured = capture(command_);
    const Digest digest = digest_log(captured.log.get(), captured.exit_code != 0);
    const Brief brief = make_brief(command_, captured, digest, enclosing_status(before));
    print_line(text_ ? brief_text(brief) : brief_json(brief));
    return captured.exit_code;
  }

 private:
  std::vector<std::string> command_;
  bool json_ = false;
  bool text_ = false;
};

}  // namespace

const SubcommandEntry kBriefCommand{
    "brief", "Run a command, and print its first error in place of its output",
    "berm brief -- pytest\nberm brief --text -- sh -c 'make && make test'", make_subcommand<BriefCommand>};

}  // namespace berm
