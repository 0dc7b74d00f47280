#include "launcher/cli/listings/earlier_run.h"
#include "launcher/cli/listings/undo_listing.h"
#include "launcher/cli/parser/number.h"
#include "launcher/cli/parser/output.h"
#include "launcher/cli/subcommands/all.h"
#include "launcher/guards/turns/undo_wire.h"

namespace berm {
namespace {

class UndoCommand : public Subcommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.positional("RUN", run_,
                         "The id, or its start, of a run or an undo (default: the newest run here)");
    arguments.option("--to", "SEQ", to_, "Go back only to just before this event of `berm log`");
    arguments.flag("--force", options_.force,
                   "Also restore what others changed, and what is sound of a damaged run");
    arguments.flag("--dry-run", options_.dry_run, "List what would be done, and do nothing");
    arguments.rest("PATH", paths_, "Only these, and what is beneath them");
    output_.declare(arguments);
  }

  int run() override {
    require_outside("berm undo");
    const ListingStyle style{output_.json(), output_.colour()};
    options_.to = only_number("--to", to_).value_or(0);
    const RunRecord run =
        chosen_run(run_, options_.force && !run_.empty() ? Damaged::kInclude : Damaged::kRefuse);
    if (!to_.empty()) require_event(run, options_.to);
    options_.paths = chosen_paths(paths_, run);
    options_.words = words_for(run);
    options_.progress = undo_progress();
    const UndoReport report = undo_live_or_ended(run, options_);
    print_undo(run, report, options_.dry_run, style);
    if (run_.empty() && to_.empty() && paths_.empty() && report.items.empty() && report.complete())
      name_earlier_run(run, "undo");
    return report.complete() ? 0 : 1;
  }

 private:
  std::vector<std::string> words_for(const RunRecord& run) const {
    std::vector<std::string> words{"berm", "undo", run.id};
    if (!to_.empty()) words.insert(words.end(), {"--to", to_.front()});
    if (options_.force) words.emplace_back("--force");
    if (!paths_.empty()) words.emplace_back("--");
    words.insert(words.end(), paths_.begin(), paths_.end());
    return words;
  }

  std::string run_;
  std::vector<std::string> to_;
  std::vector<std::string> paths_;
  UndoOptions options_;
  Output output_;
};

}  // namespace

const SubcommandEntry kUndoCommand{
    "undo", "Put back what a run changed",
    "berm undo\nberm undo --dry-run\nberm undo -- src/db.py\nberm undo --to 120",
    make_subcommand<UndoCommand>};

}  // namespace berm
