#include <sys/stat.h>

#include "launcher/base/printing/diagnostics.h"
#include "launcher/base/runs/runs.h"
#include "launcher/cli/authoring/starter.h"
#include "launcher/cli/explain/json.h"
#include "launcher/cli/parser/output.h"
#include "launcher/cli/parser/policy_options.h"
#include "launcher/cli/subcommands/all.h"
#include "launcher/guards/agents/hook_formats.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

class Init : public Subcommand {
 public:
  void declare(Arguments& arguments) override {
    options_.declare_workspace(arguments);
    arguments.flag("--force", force_, "Replace an existing berm.yaml");
    arguments.option("--agent", "NAME", agent_, "Print the hook settings of this agent alone");
    output_.declare(arguments);
  }

  int run() override {
    require_outside("berm init");
    const bool json = output_.json();
    std::string setup = agent_setup_text(agent_);
    const std::string workspace = options_.workspace();
    const std::string file = join_path(workspace, kPolicyFileName);
    if (struct stat status{}; !force_ && lstat(file.c_str(), &status) == 0) {
      throw Error(escaped(file) + " exists; `berm trust` accepts it, and `berm init --force` replaces it");
    }
    replace_file(file, starter_policy(workspace), 0644);
    options_.if_untrusted = IfUntrusted::kTrust;
    for (const std::string& warning : options_.load().warnings) log_warning(warning);
    if (const std::string top = PolicyOptions{.attended = true}.workspace();
        options_.directory.empty() && top != workspace) {
      log_warning("only `berm run` will use this file; `berm start` takes the one in " + escaped(top));
    }
    setup.pop_back();
    print_line(json ? record_json({{"status", "trusted"}, {"path", escaped(file)}, {"agent_setup", setup}})
                    : "Wrote and trusted " + escaped(file) + ". Read it, then try `berm start -- bash`.\n\n" +
                          setup);
    return 0;
  }

 private:
  PolicyOptions options_;
  Output output_;
  std::string agent_;
  bool force_ = false;
};

}  // namespace

const SubcommandEntry kInitCommand{"init", "Write a commented berm.yaml for this workspace, and trust it",
                                   "berm init\nberm init --agent claude", make_subcommand<Init>};

}  // namespace berm
