#include "launcher/cli/listings/run_listing.h"
#include "launcher/cli/parser/output.h"
#include "launcher/cli/parser/policy_options.h"
#include "launcher/cli/subcommands/all.h"

namespace berm {
namespace {

class GcCommand : public Subcommand {
 public:
  void declare(Arguments& arguments) override {
    options_.declare(arguments);
    arguments.flag("--all", all_, "Drop every run that has ended");
    arguments.flag("--dry-run", dry_run_, "List what would be dropped, and drop nothing");
    output_.declare(arguments);
  }

  int run() override {
    require_outside("berm gc");
    const ListingStyle style{output_.json(), output_.colour()};
    const Policy policy = all_ ? Policy() : options_.load("");
    const auto keep_ns = [&](const RunRecord& run) {
      return all_ ? 0 : speaks_for(policy, run, "undo.keep") ? policy.undo.keep_ns : run.keep_ns;
    };
    const auto is_counted = [&](const RunRecord& run) {
      return run.workspace == policy.workspace || speaks_for(policy, run, "undo.max_size");
    };
    print_collected(collect_runs(keep_ns, is_counted, policy.undo.max_size, dry_run_), dry_run_, style);
    return 0;
  }

 private:
  // One project's berm.yaml does not decide what is kept of another project's runs.
  bool speaks_for(const Policy& policy, const RunRecord& run, const std::string& key) const {
    const auto origin = policy.origins.find(key);
    if (origin == policy.origins.end()) return false;
    return run.workspace == policy.workspace || !options_.file.empty() || origin->second.file == "--set";
  }

  PolicyOptions options_;
  bool all_ = false;
  bool dry_run_ = false;
  Output output_;
};

}  // namespace

const SubcommandEntry kGcCommand{"gc", "Drop old runs",
                                 "berm gc\nberm gc --set undo.keep=2d --dry-run\nberm gc --all",
                                 make_subcommand<GcCommand>};

}  // namespace berm
