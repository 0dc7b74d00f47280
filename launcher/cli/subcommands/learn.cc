#include <unistd.h>

#include <algorithm>

#include "launcher/base/runs/runs.h"
#include "launcher/cli/authoring/learner.h"
#include "launcher/cli/explain/json.h"
#include "launcher/cli/parser/output.h"
#include "launcher/cli/parser/policy_options.h"
#include "launcher/cli/subcommands/all.h"
#include "policy/compile/listing.h"
#include "policy/presets/presets.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// The presets and the file behind a policy's name in the banner, such as "team.yaml + claude".
std::vector<std::string> sources_of(const RunRecord& run) {
  std::vector<std::string> sources;
  for (std::string_view rest = run.policy; !rest.empty();) {
    const std::string name(rest.substr(0, rest.find(" + ")));
    rest.remove_prefix(std::min(name.size() + 3, rest.size()));
    const std::string in_workspace = name.starts_with('/') ? name : join_path(run.workspace, name);
    if (find_preset(name)) {
      sources.push_back(name);
    } else if (access(in_workspace.c_str(), F_OK) == 0) {
      sources.push_back(in_workspace);
    } else {
      throw Error("cannot find " + escaped(name) + ", the policy of run " + run.id +
                  "; name it, or a preset, with -p");
    }
  }
  return sources;
}

class Learn : public Subcommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.positional("RUN", run_, "An id or its prefix (default: this workspace's newest run)");
    arguments.option("-p,--policy", "FILE", file_, "The file or preset to extend (default: the run's)");
    arguments.flag("--secrets", secrets_,
                   "Also grant hidden paths, git's hooks, denied hosts and sockets that lead outside");
    output_.declare(arguments);
  }

  int run() override {
    require_outside("berm learn");
    const RunRecord run = find_run(run_);
    const std::vector<std::string> sources =
        file_.empty() ? sources_of(run) : std::vector{find_preset(file_) ? file_ : real_path(file_)};
    PolicyOptions options{.file = sources.at(0), .directory = run.workspace};
    std::vector<std::string> extends;
    for (const std::string& source : sources) {
      extends.push_back(yaml_scalar(join(split(source, '$'), "$$")));
      if (source != options.file) options.settings.push_back("extends=" + source);
    }
    const Policy base = options.load(run.agent);

    Learner learner(base, secrets_);
    AuditReader reader(run.directory);
    while (const auto event = reader.next()) learner.take(*event);
    const std::string additions = learner.text();
    std::string text =
        "# What run " + run.id + " (" + escaped(run.agent) + ") needed. Read it before you use it.\n";
    text += "version: 1\nextends: [" + join(extends, ", ") + "]\n";
    text += additions.empty() ? "# Nothing more: that policy refused nothing.\n" : additions;
    print_line(output_.json() ? record_json({{"run", run.id}, {"policy", text}})
                              : text.substr(0, text.size() - 1));
    return 0;
  }

 private:
  std::string run_;
  std::string file_;
  bool secrets_ = false;
  Output output_;
};

}  // namespace

const SubcommandEntry kLearnCommand{"learn", "Print the policy that a run needed",
                                    "berm run --observe -- make && berm learn > learned.yaml\n"
                                    "berm run -p learned.yaml -- make",
                                    make_subcommand<Learn>};

}  // namespace berm
