// Numbers the run's commands, publishes the end of each, and enforces budget.max_depth.

#include "launcher/base/processes/command_tracker.h"

#include "launcher/gate/run.h"
#include "policy/support/clock.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

class CommandTracking : public Feature, public CommandTracker {
 public:
  explicit CommandTracking(Run& run) : run_(run) {
    listen([this](const CommandEnd& end) { publish(end); });
  }

  void started(pid_t child) override { start(child); }
  void reaped(pid_t pid, int wait_status) override { note_exit_code(pid, shell_exit_code(wait_status)); }
  void exiting(Caller& caller, int status) override { note_exit_code(caller.pid, status & 0xff); }
  void ended(Ending& /*ending*/) override { stop(); }

  bool annotates() const override { return run_.policy.limits.max_files_per_command != kUnlimited; }
  void annotate(Action& action, Caller& caller) override { action.command = command_of(caller.pid); }

  std::optional<Refusal> review(Change& change) override {
    notice_ends();
    if (change.action.command == 0) return std::nullopt;
    const uint64_t limit = run_.ledger.with_grants(run_.policy.budget.max_depth);
    const Footprint::Reach reach = reserve(change.id, change.action, limit, run_.ledger.epoch());
    if (reach.allowed) return std::nullopt;
    const std::string_view parent = relative_to(reach.span.parent(), run_.policy.workspace);
    return Refusal{.error = EDQUOT,
                   .rule = "budget.max_depth",
                   .reason = "budget.max_depth (" + std::to_string(limit) +
                             ") is passed: this command's files would span " +
                             counted(reach.span.depth(), "directory level") + " below " +
                             (parent == "." ? "the workspace" : escaped(parent)) + ".",
                   .advice = "Change one part of the tree at a time, or ask the user to run `berm grant`.",
                   .ask = run_.policy.budget.ask};
  }

  std::optional<Refusal> review(Exec& exec) override {
    notice_ends();
    const Caller& caller = exec.caller;
    exec.command = exec.spawns ? command_of_spawn(caller.pid, caller.tid, exec.argv, exec.directory)
                               : command_of_exec(caller.pid, exec.argv, exec.directory);
    return std::nullopt;
  }

  void finished(const Change& change, const Event& event) override {
    if (change.action.command != 0) settle(change.id, change.action, event.error == 0);
  }

  void spawned(Caller& caller, pid_t child) override { note_spawned(caller.tid, child); }

  void describe(Event& event) override {
    // The review of an exec has looked already, and looking costs reads of /proc.
    const bool reviewed = event.verdict == Outcome::kAllowed && event.action == name_for(Op::kExec);
    if (event.command == 0 && !reviewed) event.command = command_of(event.pid);
  }

  void observe(const Event& event) override {
    if (event.command != 0 && is_refusal(event.verdict) && event.action == name_for(Op::kExec)) {
      note_refused_exec(event.command);
    }
  }

 private:
  void publish(const CommandEnd& end) {
    const std::vector<std::string>& argv = end.command.argv;
    Event event{.pid = end.leader,
                .program = argv.empty() ? "" : std::string(name_of(argv[0])),
                .command = end.command.number,
                .action = "command",
                .argv = argv};
    event.details = "{\"exit_code\":" + (end.exit_code ? std::to_string(*end.exit_code) : "null") +
                    ",\"files\":" + std::to_string(end.files) +
                    ",\"duration_ms\":" + std::to_string(end.duration_ns / kMillisecond) + "}";
    run_.gate.publish(event);
  }

  Run& run_;
};

const FeatureRegistration kRegistration(FeatureOrder::kCommandTracker,
                                        [](Run& run) -> std::unique_ptr<Feature> {
                                          return std::make_unique<CommandTracking>(run);
                                        });

}  // namespace
}  // namespace berm
