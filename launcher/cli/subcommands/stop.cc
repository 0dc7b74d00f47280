#include <csignal>
#include <nlohmann/json.hpp>

#include "launcher/base/control/control.h"
#include "launcher/cli/parser/output.h"
#include "launcher/cli/subcommands/all.h"
#include "launcher/records/status/query.h"
#include "policy/support/clock.h"
#include "policy/support/error.h"

namespace berm {
namespace {

constexpr uint64_t kPatience = 30 * kSecond;

class StopCommand : public Subcommand {
 public:
  void declare(Arguments& arguments) override {
    arguments.positional("RUN", run_, "A run's id or its start (default: the newest live run here)");
    output_.declare(arguments);
  }

  int run() override {
    require_outside("berm stop");
    const bool json = output_.json();
    const RunRecord run = find_live_run(run_);
    const auto order = [&run] { control_request(run.directory, {{"op", "stop"}}, kPatience); };
    try {
      order();
    } catch (const RunSuspended& suspended) {
      kill(suspended.supervisor, SIGCONT);
      order();
    }
    // So that `berm stop && berm undo` finds the run ended.
    for (const uint64_t deadline = monotonic_ns() + kPatience; is_live(run); usleep(10'000)) {
      if (monotonic_ns() >= deadline)
        throw Error("run " + run.id + " was told to stop, but has not ended yet");
    }
    print_line(json ? nlohmann::json{{"run", run.id}, {"status", "stopped"}}.dump()
                    : "run " + run.id + ": stopped");
    return 0;
  }

 private:
  std::string run_;
  Output output_;
};

}  // namespace

const SubcommandEntry kStopCommand{"stop", "End a live run and all its processes, from outside it",
                                   "berm stop\nberm stop && berm undo", make_subcommand<StopCommand>};

}  // namespace berm
