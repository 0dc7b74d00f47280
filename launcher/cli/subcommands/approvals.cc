#include "launcher/cli/listings/inbox.h"
#include "launcher/cli/subcommands/all.h"

namespace berm {
namespace {

class ListApprovals : public Subcommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.positional("RUN", run_, "A run's id or its prefix (default: every live run)");
    output_.declare(arguments);
  }

  int run() override {
    print_requests(run_, output_);
    return 0;
  }

 private:
  std::string run_;
  Output output_;
};

}  // namespace

const SubcommandEntry kApprovalsCommand{"approvals", "List the actions that wait for a person",
                                        "berm approvals\nberm approvals --json",
                                        make_subcommand<ListApprovals>};

}  // namespace berm
