#include <nlohmann/json.hpp>

#include "launcher/base/control/control.h"
#include "launcher/cli/parser/number.h"
#include "launcher/cli/parser/output.h"
#include "launcher/cli/subcommands/all.h"
#include "launcher/guards/allowances/remember.h"
#include "launcher/records/status/query.h"
#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/text.h"

namespace berm {
namespace {

class GrantCommand : public Subcommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.positional("RUN", run_, "A run's id or its start (default: the newest live run here)");
    arguments.option("--files", "N", files_, "Raise every budget by N");
    arguments.option("--changes", "N", changes_, "The same, but not those of deletes and files at risk");
    arguments.flag("--refill", refill_, "Start the budgets over");
    arguments.option("--allow", "PATH", paths_, "Let the run read and change PATH, counted and undoable");
    arguments.option("--host", "HOST", hosts_, "Let the run connect to HOST");
    arguments.option("--socket", "PATH", sockets_, "Let the run connect to a unix socket");
    output_.declare(arguments);
  }

  int run() override {
    require_outside("berm grant");
    const bool json = output_.json();
    const std::vector<Grant> grants = wanted();
    if (grants.empty())
      throw Error("say what to grant: --files, --changes, --refill, --allow, --host or --socket");
    if (const RunRecord named = find_run(run_); !run_.empty() && !is_live(named))
      return grant_next(named, grants);
    const RunRecord run = find_live_run(run_);
    for (const Grant& grant : grants) {
      control_request(run.directory, grant.request, 10 * kSecond);
      nlohmann::json done = grant.request;
      done["run"] = run.id;
      print_line(json ? done.dump() : "run " + run.id + ": " + grant.text);
    }
    return 0;
  }

 private:
  struct Grant {
    nlohmann::json request;
    std::string text;
  };

  // A refusal's advice is often read only after its run has ended.
  int grant_next(const RunRecord& ended, const std::vector<Grant>& grants) const {
    if ((files_.empty() && changes_.empty()) || grants.size() > 1) {
      throw Error("run " + ended.id + " has ended; `berm allow " + ended.id +
                  "` remembers an exception for the later runs of its workspace");
    }
    const auto kind = files_.empty() ? Allowance::Kind::kChanges : Allowance::Kind::kFiles;
    nlohmann::json done = grants[0].request;
    const uint64_t count = done.at(name_for(kind));
    if (count == 0 || count > kMostGranted)
      throw Error(std::string("--") + name_for(kind) + " takes a number from 1 to " +
                  std::to_string(kMostGranted));
    const AllowanceStore store(state_directory(), ended.workspace);
    remember(store, {{kind, std::to_string(count)}});
    done["run"] = ended.id;
    done["next_run"] = true;
    print_line(output_.json() ? done.dump()
                              : "run " + ended.id + " has ended, so for the next run in " +
                                    escaped(store.root()) + " this " + grants[0].text);
    return 0;
  }

  // An empty one would be the current directory.
  static std::string resolved(const std::string& path) {
    if (path.empty()) throw Error("the path to grant is empty");
    return escaped(real_path(path));
  }

  std::vector<Grant> wanted() const {
    std::vector<Grant> grants;
    if (!files_.empty()) {
      grants.push_back({{{"op", "grant_files"}, {"files", whole_number("--files", files_)}},
                        "raised every budget by " + files_});
    }
    if (!changes_.empty()) {
      grants.push_back({{{"op", "grant_changes"}, {"changes", whole_number("--changes", changes_)}},
                        "raised every budget that counts no loss by " + changes_});
    }
    if (refill_) grants.push_back({{{"op", "grant_refill"}}, "started the budgets over"});
    for (const std::string& path : paths_)
      grants.push_back(
          {{{"op", "grant_path"}, {"path", resolved(path)}}, "may now change " + resolved(path)});
    for (const std::string& host : hosts_)
      grants.push_back(
          {{{"op", "grant_host"}, {"host", escaped(host)}}, "may now connect to " + escaped(host)});
    for (const std::string& path : sockets_)
      grants.push_back(
          {{{"op", "grant_socket"}, {"socket", resolved(path)}}, "may now connect to " + resolved(path)});
    return grants;
  }

  std::string run_;
  std::string files_;
  std::string changes_;
  bool refill_ = false;
  std::vector<std::string> paths_;
  std::vector<std::string> hosts_;
  std::vector<std::string> sockets_;
  Output output_;
};

}  // namespace

const SubcommandEntry kGrantCommand{
    "grant", "Widen a live run, from outside it",
    "berm grant --files 50\nberm grant --refill\nberm grant --allow ../library --host example.org:443",
    make_subcommand<GrantCommand>};

}  // namespace berm
