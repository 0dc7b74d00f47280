#include "launcher/supervisor/supervisor.h"

#include <unistd.h>

#include "launcher/base/events/secrets.h"
#include "launcher/base/printing/diagnostics.h"
#include "launcher/base/processes/exit_codes.h"
#include "launcher/guards/agents/model_host.h"
#include "launcher/guards/approvals/answering_program.h"
#include "launcher/records/journal/dry_run.h"
#include "launcher/supervisor/run.h"
#include "launcher/supervisor/surroundings.h"
#include "launcher/supervisor/terminal/real_terminal.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// Adds to the policy what only the run knows. Nothing changes it afterwards.
void complete(Policy& policy, const RunOptions& options, const PrivateTemp& temp) {
  policy.filesystem.rules.push_back(temp.rule());
  if (options.dry_run && options.observe)
    throw Error("--dry-run refuses what it cannot restore, and --observe refuses nothing; give one");
  if (options.dry_run) narrow_for_dry_run(policy);
  if (!policy.agent.empty()) allow_model_hosts(policy);
  lock_answering_program(policy);
  const bool has_person = options.attended && terminal::RealTerminal::is_there();
  // So that no refusal promises a refill that cannot come.
  if (!has_person) policy.budget.per_turn = false;
  const bool asks_in_place = has_person && policy.approval.command.empty();
  if (asks_in_place && !policy.origins.contains("budget.on_exceed")) policy.budget.ask = true;
}

void record_end(const RunRecord& record, int exit_code) {
  try {
    end_run(record, exit_code);
  } catch (const Error& failure) {
    log_warning(failure.what());
  }
}

}  // namespace

std::string proxy_beside(const std::string& library) { return join_path(parent_of(library), "berm-proxy"); }

int supervise(const RunOptions& options, Policy policy, const std::string& library) {
  if (is_within(state_directory(), policy.workspace)) {
    throw Error("berm's state, " + escaped(state_directory()) + ", would lie in the workspace " +
                escaped(policy.workspace) +
                "; start in a project's directory, or set BERM_STATE_DIR to a directory outside it");
  }
  RunRecord record{
      .workspace = policy.workspace,
      .command = mask_secrets(options.command),
      .agent = policy.agent.empty() ? std::string(name_of(options.command.front())) : policy.agent,
      .mode = policy.mode == Mode::kSealed ? "sealed" : "preload",
      .policy = policy.name,
      .supervisor = getpid()};
  record.keep_ns = policy.undo.keep_ns;
  record.undoable = policy.undo.enabled;
  record.attended = options.attended;
  const Fd live = begin_run(record);

  bool started = false;
  int exit_code = kExitFailure;
  try {
    const PrivateTemp temp(policy.workspace);
    complete(policy, options, temp);
    const Wiring wiring =
        options.hook_program.empty()
            ? leave_unwired(policy, options.command)
            : wire_agent(policy, options.command, options.hook_program, join_path(temp.path(), ".berm"));
    RunOptions wired = options;
    wired.command = wiring.command;
    wired.prompt_hook = wiring.prompt_hook;
    exit_code =
        run_program(wired, wiring, policy, record, temp.path(), library, [&started] { started = true; });
  } catch (const std::exception&) {
    // A run that never started must not become the newest one, which `berm undo` would pick.
    if (!started) remove_tree(record.directory);
    if (started) record_end(record, kExitFailure);
    throw;
  }
  record_end(record, exit_code);
  return exit_code;
}

}  // namespace berm
