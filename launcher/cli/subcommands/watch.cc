#include "launcher/cli/watch/watch.h"

#include "launcher/cli/subcommands/all.h"

namespace berm {
namespace {

class Watch : public Subcommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.positional("RUN", run_, "A run's id or its prefix (default: every live run)");
  }

  int run() override {
    watch_runs(run_);
    return 0;
  }

 private:
  std::string run_;
};

}  // namespace

const SubcommandEntry kWatchCommand{"watch", "Follow live runs, and answer held actions with one key",
                                    "berm watch", make_subcommand<Watch>};

}  // namespace berm
