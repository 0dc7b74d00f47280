#include "launcher/cli/parser/launch_options.h"
#include "launcher/cli/subcommands/all.h"

namespace berm {
namespace {

class RunCommand : public Subcommand {
 public:
  void declare(Arguments& arguments) override { options_.declare(arguments); }
  int run() override { return options_.launch(options_.prepare()); }

 private:
  LaunchOptions options_{false};
};

}  // namespace

const SubcommandEntry kRunCommand{"run", "Run a program under a policy",
                                  "berm run -- claude\n"
                                  "berm run -p strict -- ./migrate.sh\n"
                                  "berm run --set budget.max_files=10 --report result.json -- make fix\n"
                                  "berm run --observe -- npm test",
                                  make_subcommand<RunCommand>};

}  // namespace berm
