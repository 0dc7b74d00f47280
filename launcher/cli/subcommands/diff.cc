#include "launcher/base/printing/diagnostics.h"
#include "launcher/cli/listings/diff_listing.h"
#include "launcher/cli/listings/earlier_run.h"
#include "launcher/cli/parser/number.h"
#include "launcher/cli/parser/output.h"
#include "launcher/cli/subcommands/all.h"
#include "launcher/records/turns/turn_list.h"
#include "policy/support/error.h"

namespace berm {
namespace {

class DiffCommand : public Subcommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.positional("RUN", run_, "A run's id or its start (default: the newest here)");
    arguments.flag("--last", last_, "Only the latest turn that changed something");
    arguments.option("--turn", "N", turn_, "Only this turn of `berm turns`");
    arguments.option("--to", "SEQ", to_, "What `berm undo --to` would take back");
    arguments.flag("--stat", stat_, "Only a line for each file");
    arguments.flag("--by-command", options_.by_command, "What each command changed, in order");
    arguments.flag("--all", options_.git_internals, "Also git's objects, refs, index and logs");
    arguments.flag("--raw", options_.raw,
                   "Leave control characters and invalid UTF-8 in the text as they are");
    arguments.rest("PATH", paths_, "Only these, and what is beneath them");
    output_.declare(arguments);
  }

  int run() override {
    require_outside("berm diff");
    const ListingStyle style{output_.json(), output_.colour()};
    if (options_.raw && style.json) throw Error("--raw is for text; add --text");
    const RunRecord run = chosen_run(run_);
    choose_span(run);
    options_.paths = chosen_paths(paths_, run);
    const bool is_whole = paths_.empty() && !last_ && turn_.empty() && to_.empty();
    if (print_changes(run, options_, stat_, style) == 0 && run_.empty() && is_whole)
      name_earlier_run(run, "diff");
    return 0;
  }

 private:
  void choose_span(const RunRecord& run) {
    const std::optional<uint64_t> number = only_number("--turn", turn_), to = only_number("--to", to_);
    if (last_ + number.has_value() + to.has_value() > 1) throw Error("give one of --last, --turn and --to");
    if (to) {
      require_event(run, *to);
      options_.from = *to;
      options_.undoable = true;
    } else if (last_ || number) {
      const std::vector<Turn> turns = read_turns(run);
      const Turn& turn = number ? turn_numbered(turns, *number, run) : last_changed_turn(turns, run);
      if (last_) log_note(turn_title(turn) + (turn.taken_back ? ", since taken back" : ""));
      options_.from = turn.seq;
      options_.until = turn.until;
    }
  }

  std::string run_;
  bool last_ = false;
  std::vector<std::string> turn_;
  std::vector<std::string> to_;
  std::vector<std::string> paths_;
  bool stat_ = false;
  ChangeOptions options_;
  Output output_;
};

}  // namespace

const SubcommandEntry kDiffCommand{
    "diff", "Show what a run changed",
    "berm diff\nberm diff --last\nberm diff --stat\nberm diff --by-command -- src",
    make_subcommand<DiffCommand>};

}  // namespace berm
