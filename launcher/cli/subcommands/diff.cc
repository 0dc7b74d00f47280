#include "launcher/cli/listings/diff_listing.h"
#include "launcher/cli/parser/output.h"
#include "launcher/cli/subcommands/all.h"
#include "policy/support/error.h"

namespace berm {
namespace {

class DiffCommand : public Subcommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.positional("RUN", run_, "A run's id or its start (default: the newest here)");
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
    options_.paths = chosen_paths(paths_, run);
    print_changes(run, options_, stat_, style);
    return 0;
  }

 private:
  std::string run_;
  std::vector<std::string> paths_;
  bool stat_ = false;
  ChangeOptions options_;
  Output output_;
};

}  // namespace

const SubcommandEntry kDiffCommand{"diff", "Show what a run changed",
                                   "berm diff\nberm diff --stat\nberm diff --by-command -- src",
                                   make_subcommand<DiffCommand>};

}  // namespace berm
