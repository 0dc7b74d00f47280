#include "launcher/records/turns/rewind.h"

#include "launcher/base/printing/diagnostics.h"
#include "launcher/cli/listings/undo_listing.h"
#include "launcher/cli/parser/number.h"
#include "launcher/cli/parser/output.h"
#include "launcher/cli/subcommands/all.h"
#include "launcher/guards/turns/undo_wire.h"

namespace berm {
namespace {

class RewindCommand : public Subcommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.positional("RUN", run_, "A run's id or its start (default: the newest here)");
    arguments.option("--turn", "N", turn_,
                     "Go back to before this turn (default: the latest with changes not yet taken back)");
    arguments.flag("--force", options_.force, "Also restore paths that someone else has changed");
    arguments.flag("--dry-run", options_.dry_run, "List what would be done, and do nothing");
    arguments.rest("PATH", paths_, "Only these, and what is beneath them");
    output_.declare(arguments);
  }

  int run() override {
    require_outside("berm rewind");
    const ListingStyle style{output_.json(), output_.colour()};
    const std::optional<uint64_t> number = only_number("--turn", turn_);
    const RunRecord run = chosen_run(run_);
    options_.paths = chosen_paths(paths_, run);
    options_.progress = undo_progress();
    const Rewind done = rewind(run, read_turns(run), number, options_, [&run](const UndoOptions& options) {
      return undo_live_or_ended(run, options);
    });
    if (!done.turn) {
      log_note("nothing to rewind in run " + run.id);
      return 0;
    }
    log_note((options_.dry_run ? "would rewind to before " : "rewinding to before ") +
             turn_title(*done.turn));
    print_undo(run, done.report, options_.dry_run, style);
    return done.report.complete() ? 0 : 1;
  }

 private:
  std::string run_;
  std::vector<std::string> turn_;
  std::vector<std::string> paths_;
  UndoOptions options_;
  Output output_;
};

}  // namespace

const SubcommandEntry kRewindCommand{
    "rewind", "Put the files back as they were before a prompt",
    "berm rewind\nberm rewind --dry-run\nberm rewind --turn 3\nberm rewind -- src/db.py",
    make_subcommand<RewindCommand>};

}  // namespace berm
