#include "launcher/cli/listings/undo_listing.h"
#include "launcher/cli/parser/number.h"
#include "launcher/cli/parser/output.h"
#include "launcher/cli/subcommands/all.h"
#include "launcher/records/audit/reader.h"

namespace berm {
namespace {

class UndoCommand : public Subcommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.positional("RUN", run_,
                         "The id, or its start, of a run or an undo (default: the newest run here)");
    arguments.option("--to", "SEQ", to_, "Go back only to just before this event of `berm log`");
    arguments.flag("--force", options_.force, "Also restore paths that changed after the run");
    arguments.flag("--dry-run", options_.dry_run, "List what would be done, and do nothing");
    arguments.rest("PATH", paths_, "Only these, and what is beneath them");
    output_.declare(arguments);
  }

  int run() override {
    require_outside("berm undo");
    const ListingStyle style{output_.json(), output_.colour()};
    // A script whose variable is empty must not get the whole run undone.
    if (to_.size() > 1) throw Error("give --to once");
    if (!to_.empty()) options_.to = whole_number("--to", to_.front());
    const RunRecord run = chosen_run(run_);
    if (is_live(run)) {
      throw Error("run " + escaped(run.id) + " is still going; wait for it, or end it with `berm stop " +
                  escaped(run.id) + "`");
    }
    if (!to_.empty()) require_event(run, options_.to);
    options_.paths = chosen_paths(paths_, run);
    options_.words = words_for(run);
    options_.progress = undo_progress();
    const UndoReport report = undo_run(run, options_);
    print_undo(run, report, options_.dry_run, style);
    return report.complete() ? 0 : 1;
  }

 private:
  // After an undo, a number past the end would bring back all that the run did. A killed run's audit may lack
  // its last events, so there any number is taken.
  static void require_event(const RunRecord& run, uint64_t seq) {
    if (!run.undoes.empty()) throw Error(escaped(run.id) + " is an undo, which has no events for --to");
    if (run.exit_code && seq > 1 && !AuditReader(run.directory, seq - 2).next()) {
      throw Error("run " + escaped(run.id) + " has no event " + std::to_string(seq) +
                  "; `berm log` numbers them");
    }
  }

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
