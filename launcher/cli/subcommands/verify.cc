#include "launcher/records/audit/verify.h"

#include <nlohmann/json.hpp>

#include "launcher/cli/parser/output.h"
#include "launcher/cli/subcommands/all.h"
#include "launcher/records/status/query.h"
#include "policy/support/text.h"

namespace berm {
namespace {

std::string verdict_text(const RunRecord& run, const Verification& result) {
  const std::string start = "run " + run.id + ": ";
  if (!result.problem.empty()) return start + "the audit is NOT intact: " + result.problem;
  const char* ending = result.sealed  ? "sealed"
                       : is_live(run) ? "the run is still going"
                                      : "not sealed, as berm was killed, so the last ones may be missing";
  return start + counted(result.events, "event") + " intact; " + ending + "\nhash " + result.head;
}

class VerifyCommand : public Subcommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.positional("RUN", run_, "A run's id or its start (default: the newest here)");
    output_.declare(arguments);
  }

  int run() override {
    require_outside("berm verify");
    const RunRecord run = find_audited_run(run_);
    const Verification result = verify_audit(run);
    const bool intact = result.problem.empty();
    if (output_.json()) {
      const nlohmann::json line = {
          {"run", run.id},           {"intact", intact},
          {"events", result.events}, {"sealed", result.sealed},
          {"hash", result.head},     {"problem", intact ? nlohmann::json() : nlohmann::json(result.problem)}};
      print_line(line.dump());
    } else {
      print_line(verdict_text(run, result));
    }
    return intact ? 0 : 1;
  }

 private:
  std::string run_;
  Output output_;
};

}  // namespace

const SubcommandEntry kVerifyCommand{"verify", "Check that no event of a run's audit was changed or removed",
                                     "berm verify\nberm verify --json", make_subcommand<VerifyCommand>};

}  // namespace berm
