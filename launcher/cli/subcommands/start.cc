#include "launcher/cli/parser/launch_options.h"
#include "launcher/cli/subcommands/all.h"

namespace berm {
namespace {

class StartCommand : public Subcommand {
 public:
  void declare(Arguments& arguments) override { options_.declare(arguments); }

  int run() override { return options_.launch(options_.prepare()); }

 private:
  LaunchOptions options_{true};
};

}  // namespace

const SubcommandEntry kStartCommand{"start",
                                    "Sit with a program: a budget for each prompt, and questions in place",
                                    "berm start -- bash\n"
                                    "berm start --set budget.max_deletes=10 -- claude --continue",
                                    make_subcommand<StartCommand>};

}  // namespace berm
