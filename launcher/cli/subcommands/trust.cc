#include "policy/compile/trust.h"

#include <unistd.h>

#include "launcher/base/printing/diagnostics.h"
#include "launcher/base/runs/runs.h"
#include "launcher/cli/explain/json.h"
#include "launcher/cli/parser/output.h"
#include "launcher/cli/parser/policy_options.h"
#include "launcher/cli/subcommands/all.h"
#include "policy/support/error.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

class Trust : public Subcommand {
 public:
  void declare(Arguments& arguments) override {
    options_.declare_workspace(arguments);
    arguments.flag("--forget", forget_, "Forget every version that was trusted for this repository");
    output_.declare(arguments);
  }

  int run() override {
    require_outside("berm trust");
    options_.prefer_top();
    const std::string workspace = options_.workspace();
    const std::string file = join_path(workspace, kPolicyFileName);
    if (forget_) {
      const bool had = TrustRecord(state_directory(), workspace, find_git_layout(workspace)).forget();
      return report("untrusted", file, had ? " is no longer trusted" : " was not trusted");
    }
    if (access(file.c_str(), F_OK) != 0)
      throw Error("there is no " + escaped(file) + " to trust; `berm init` writes one");
    options_.if_untrusted = IfUntrusted::kTrust;
    for (const std::string& warning : options_.load().warnings) log_warning(warning);
    return report("trusted", file, " is trusted, until it or a file that it extends changes");
  }

 private:
  int report(const char* status, const std::string& file, const char* text) const {
    print_line(output_.json() ? record_json({{"status", status}, {"path", escaped(file)}})
                              : escaped(file) + text);
    return 0;
  }

  PolicyOptions options_;
  Output output_;
  bool forget_ = false;
};

}  // namespace

const SubcommandEntry kTrustCommand{"trust", "Accept the workspace's berm.yaml as it is now",
                                    "berm policy show && berm trust\nberm trust --forget",
                                    make_subcommand<Trust>};

}  // namespace berm
