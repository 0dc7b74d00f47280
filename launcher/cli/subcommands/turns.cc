#include "launcher/cli/listings/turn_listing.h"
#include "launcher/cli/parser/output.h"
#include "launcher/cli/subcommands/all.h"
#include "launcher/records/status/query.h"

namespace berm {
namespace {

class TurnsCommand : public Subcommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.positional("RUN", run_, "A run's id or its start (default: the newest here)");
    arguments.flag("--all", all_, "Also the turns that changed nothing and were refused nothing");
    output_.declare(arguments);
  }

  int run() override {
    require_outside("berm turns");
    const ListingStyle style{output_.json(), output_.colour()};
    const RunRecord run = find_audited_run(run_);
    print_turns(run, read_turns(run), all_, style);
    return 0;
  }

 private:
  std::string run_;
  bool all_ = false;
  Output output_;
};

}  // namespace

const SubcommandEntry kTurnsCommand{"turns", "List what each prompt of a run changed and was refused",
                                    "berm turns\nberm turns --all --json", make_subcommand<TurnsCommand>};

}  // namespace berm
