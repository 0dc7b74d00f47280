#include "launcher/cli/listings/run_listing.h"
#include "launcher/cli/parser/output.h"
#include "launcher/cli/subcommands/all.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

class RunsCommand : public Subcommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.flag("--here", here_, "Only the runs whose workspace holds the current directory");
    output_.declare(arguments);
  }

  int run() override {
    require_outside("berm runs");
    std::vector<RunRecord> runs = list_runs();
    if (here_) {
      const std::string directory = real_path(".");
      std::erase_if(runs, [&](const RunRecord& run) { return !is_within(directory, run.workspace); });
    }
    print_runs(runs, {output_.json(), output_.colour()});
    return 0;
  }

 private:
  bool here_ = false;
  Output output_;
};

}  // namespace

const SubcommandEntry kRunsCommand{"runs", "List runs and undos, newest first",
                                   "berm runs\nberm runs --here --json", make_subcommand<RunsCommand>};

}  // namespace berm
