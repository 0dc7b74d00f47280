#include "launcher/supervisor/run.h"

#include <sys/random.h>
#include <sys/stat.h>

#include <algorithm>
#include <exception>

#include "launcher/base/printing/diagnostics.h"
#include "launcher/base/processes/exit_codes.h"
#include "launcher/base/processes/process.h"
#include "launcher/guards/agents/agent_watch.h"
#include "launcher/guards/agents/outbox.h"
#include "launcher/guards/allowances/remember.h"
#include "launcher/guards/approvals/approvals.h"
#include "launcher/guards/commands/exec_rules.h"
#include "launcher/guards/commands/exemptions.h"
#include "launcher/guards/commands/footprints.h"
#include "launcher/guards/commands/git_guard.h"
#include "launcher/guards/credentials/lending.h"
#include "launcher/guards/databases/databases.h"
#include "launcher/guards/hooks/git_hooks.h"
#include "launcher/guards/network/networking.h"
#include "launcher/guards/price/git_foresight.h"
#include "launcher/guards/price/pricing.h"
#include "launcher/guards/price/removal_foresight.h"
#include "launcher/guards/proxy/proxying.h"
#include "launcher/guards/resources/resource_limits.h"
#include "launcher/guards/turns/turns.h"
#include "launcher/guards/turns/whole_commands.h"
#include "launcher/guards/watchdog/loop_guard.h"
#include "launcher/records/audit/auditing.h"
#include "launcher/records/journal/journalling.h"
#include "launcher/records/status/reporting.h"
#include "launcher/supervisor/enforcement.h"
#include "launcher/supervisor/orders.h"
#include "launcher/supervisor/surroundings.h"
#include "launcher/supervisor/terminal/relay.h"
#include "launcher/supervisor/terminal/run_controls.h"
#include "policy/model/panel_key.h"
#include "policy/support/files.h"
#include "policy/support/text.h"
#include "policy/support/zeroed.h"

namespace berm {
namespace {

std::string banner(const RunOptions& options, const Policy& policy, const RunRecord& record, bool in_place) {
  const Limits& limits = policy.limits;
  std::string text = "run " + record.id + ": " + record.mode + ", policy " + escaped(policy.name);
  if (limits.max_files != kUnlimited) text += ", " + counted(limits.max_files, "file");
  if (limits.max_at_risk != kUnlimited) text += ", " + std::to_string(limits.max_at_risk) + " at risk";
  if (limits.max_deletes != kUnlimited) text += ", " + counted(limits.max_deletes, "delete");
  if (in_place && policy.budget.per_turn) text += " for each prompt";
  if (options.observe) text += ", observing only";
  if (options.dry_run) text += ", dry run";
  if (in_place && panel_key(policy.attended.key)) text += "; " + policy.attended.key + " opens the panel";
  return text;
}

Ending ending_of(const Parent& parent, std::optional<int> exit_code,
                 const std::vector<std::string>& left_running) {
  if (const auto stop = parent.stop_request(); stop && !exit_code) {
    log_error(stop->reason);
    return {stop->exit_code, stop->reason};
  }
  Ending ending{.exit_code = exit_code.value_or(kExitFailure)};
  if (!left_running.empty())
    ending.summary.push_back("ended what the program left running: " + join(left_running, ", "));
  return ending;
}

uint64_t random_seed() {
  uint64_t seed = 0;
  if (getrandom(&seed, sizeof seed, 0) != sizeof seed) throw_errno("cannot seed the ledger");
  return seed;
}

// Takes every step, whatever became of those before it, and then throws the first failure.
void wind_up(Ending& ending, std::initializer_list<std::function<void()>> steps) {
  std::exception_ptr failure;
  for (const auto& step : steps) {
    try {
      step();
    } catch (const std::exception&) {
      if (!failure) failure = std::current_exception();
      ending.exit_code = kExitFailure;
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

int run_program(const RunOptions& options, const Wiring& wiring, const Policy& policy,
                const RunRecord& record, const std::string& temp, const std::string& library,
                const std::function<void()>& starting) {
  // What the parts stand on. No thread may start until the program has been forked.
  const Zeroed<Ledger> ledger_memory;
  Ledger& ledger = *ledger_memory;
  ledger.start(random_seed());
  Parent parent(policy.resources.cpu_percent != kUnlimited);
  const StopRun stop = [&parent](int exit_code, const std::string& reason) {
    parent.stop(exit_code, reason);
  };
  Rulebook rulebook(policy);
  ProcessTable processes;
  EventBus events;
  Gate gate(rulebook, ledger, processes, events,
            {.observes = options.observe, .started_ns = record.started_ns, .run = record.id});
  take_grants(policy.workspace, policy.allowances, ledger);
  const bool silent = policy.quiet && !options.attended && !options.observe && !options.dry_run;

  // The parts.
  Auditing audit(record, policy, ledger);
  Reporting status(record, policy, ledger, options.report);
  Outbox outbox;
  std::optional<ResourceLimits> resources;
  if (ResourceLimits::are_set(policy.resources)) resources.emplace(gate, stop);
  std::optional<AgentWatch> agent;
  if (!policy.agent.empty()) agent.emplace(policy, wiring);
  std::optional<PreferenceGuard> preferences;
  if (wiring.preferences) preferences.emplace(*wiring.preferences);
  Footprints footprints(policy, ledger, processes, events);
  Pricing pricing(policy, ledger, record.started_ns);
  Exemptions exemptions(rulebook, processes);
  GitForesight foresight(rulebook, ledger, pricing.appraiser(), processes);
  RemovalForesight removals(gate, pricing.appraiser(), processes);
  ExecRules commands(rulebook, processes, foresight, options.command);
  std::optional<GitHooks> hooks;
  if (policy.git.ask_hooks) hooks.emplace(rulebook, processes, record.started_ns);
  GitGuard git(rulebook, processes, hooks ? &*hooks : nullptr);
  Networking network(gate, events, record.directory);
  if (wiring.prompt_hook && policy.quiet) network.expect_errands();
  Tokens tokens(policy.credentials, rulebook.current().image);
  Lending lending(gate, events, tokens, record);
  Spending spending(gate, events);
  Proxying proxy(gate, events, network.guard(), tokens, spending, proxy_beside(library));
  Databases databases(gate, events, network.guard(), proxy, record.started_ns);
  std::optional<LoopGuard> watchdog;
  if (is_enabled(policy.watchdog)) watchdog.emplace(rulebook, processes, events);
  Approvals approvals(gate, processes, events, record, options.quiet);
  std::optional<Journalling> journal;
  if (policy.undo.enabled) journal.emplace(record, policy, events, options.observe);
  Refunds refunds(ledger, policy.limits);
  Pauses pauses(gate.turnstile());
  LiveUndo undo(record, journal ? &*journal : nullptr, pauses, refunds, ledger, events);
  WholeCommands whole(record, undo, pauses, processes, events,
                      {.program_is_a_command = policy.agent.empty() && !options.dry_run,
                       .prints = policy.agent.empty() && !options.quiet});
  Turns turns(record, undo, pauses, ledger, events,
              {.refills = policy.budget.per_turn, .prompt_hook = options.prompt_hook});

  // Who has a say, in this order.
  gate.add(audit);
  gate.add(status);
  if (resources) gate.add(*resources);
  gate.add(footprints);
  gate.add(exemptions);
  if (pricing.appraiser().has_a_say()) gate.add(pricing);
  gate.add(commands);
  if (GitForesight::is_wanted(policy)) gate.add(foresight);
  if (policy.budget.whole_commands) gate.add(removals);
  if (policy.git.guard_config) gate.add(git);
  if (hooks) gate.add(*hooks);
  if (preferences) gate.add(*preferences);
  gate.add(network);
  if (watchdog) gate.add(*watchdog);
  gate.add(approvals);
  if (policy.budget.whole_commands) gate.add(whole);
  if (databases.guards_any()) gate.add(databases);
  if (proxy.opens_hosts()) gate.add(proxy);
  gate.add(gate.turnstile());
  if (journal) gate.add(refunds);
  if (journal) gate.add(*journal);
  gate.set_approver(approvals);

  // Who hears of events, and of the ends of commands.
  events.add(audit);
  events.add(status);
  events.add(outbox);
  if (resources) events.add(*resources);
  if (agent) events.add(*agent);
  events.add(network);
  if (watchdog) events.add(*watchdog);
  processes.listen([&](const CommandEnd& end) {
    footprints.command_ended(end);
    if (watchdog) watchdog->command_ended(end);
    write_to_stderr_of(getpid(), gate.settle_probes(end.command.number, end.exit_code.value_or(0) != 0));
    if (journal) journal->command_ended(end.command.number);
    whole.command_ended(end);
  });
  turns.listen([&](bool by_person) {
    whole.turn_began();
    if (by_person) spending.begin_turn();
    if (by_person && policy.budget.per_turn) databases.begin_turn();
  });

  // What berm's other commands can ask.
  ControlServer control;
  status.serve(control);
  outbox.serve(control);
  network.serve(control);
  lending.serve(control);
  approvals.serve(control);
  undo.serve(control);
  turns.serve(control);
  serve_orders(control, rulebook, ledger, events, stop);

  // The terminal.
  terminal::RunControls controls({record, gate, events, approvals.desk(), turns, spending, stop});
  std::optional<terminal::Relay> relay;
  if (options.attended && terminal::RealTerminal::is_there()) {
    relay.emplace(controls, terminal::Switchboard::Options{.key = panel_key(policy.attended.key),
                                                           .colour = environment_value("NO_COLOR").empty(),
                                                           .on_enter = [&turns] { turns.on_enter(); }});
    approvals.ask_in_place([&relay] { relay->wake(); });
  }
  std::optional<std::string> only_terminal;
  if (options.attended && !options.observe) only_terminal = relay ? relay->session().path() : "";

  // The program.
  const std::string program =
      find_program(options.program.empty() ? options.command.front() : options.program);
  Enforcement enforcement(gate, {.run_directory = record.directory,
                                 .temp_directory = temp,
                                 .library = library,
                                 .program = program,
                                 .reviews_datagrams = network.reviews_datagrams(),
                                 .reports_exits = LoopGuard::needs_exit_reports(policy),
                                 .has_copies = lending.has_copies(),
                                 .only_terminal = only_terminal});
  serve_allowances(control, rulebook, ledger, events, enforcement.cage(),
                   [&network] { network.follow_allowances(); });
  std::vector<std::string> environment = inherited_environment(policy.env);
  tokens.disguise(environment);
  lending.introduce(environment, temp);
  proxy.introduce(environment, temp);
  set_variable(environment, "TMPDIR", temp);
  for (const auto& [name, value] : wiring.variables) set_variable(environment, name, value);
  enforcement.join(environment);
  if (!options.quiet && !silent) log_note(banner(options, policy, record, relay.has_value()));
  if (!options.quiet && !wiring.note.empty()) log_note(wiring.note);
  const auto prepare = [&] {
    if (resources) resources->enter();
    if (options.attended && !relay) terminal::leave_controlling_terminal();
  };
  Child child(
      {program, options.command, environment, options.observe ? kUnlimited : policy.limits.max_file_size,
       prepare, relay ? &relay->session() : nullptr},
      parent, enforcement.cage());
  starting();
  umask(077);
  raise_descriptor_limit();  // the broker holds one for each call that is waiting

  std::optional<int> exit_code;
  try {
    processes.start(child.pid(), options.attended, policy.mode == Mode::kSealed);
    if (relay) relay->start();
    if (options.attended || policy.budget.whole_commands) pauses.start();
    if (resources) resources->start(child.pid());
    commands.start(child.pid());
    proxy.start();
    control.start(record.directory);
    // The audit's thread is busy at once and would delay the program, so it comes last. In preload mode it
    // cannot, since serve() may wait for a person, who needs to see why.
    if (policy.mode == Mode::kPreload) audit.start();
    enforcement.serve(child, parent, options.command, environment);
    if (policy.mode == Mode::kSealed) audit.start();
    const auto reaped = [&processes](pid_t pid, int code) { processes.note_exit_code(pid, code); };
    const auto tick = [&] {
      if (hooks) hooks->check(gate, false);
      if (const std::string breach = enforcement.breach(); !breach.empty()) stop(kExitFailure, breach);
    };
    exit_code = parent.wait_for(child.pid(), {reaped, tick, relay ? &*relay : nullptr});
  } catch (const std::exception& failure) {
    stop(kExitFailure, failure.what());
    kill(child.pid(), SIGKILL);
  }

  // The end: first whatever could still publish an event, last the audit.
  if (relay) relay->program_ended();
  if (silent && exit_code == 0) parent.let_the_rest_end();
  const std::vector<std::string> left_running = parent.end_all();
  const bool served = enforcement.stop();
  if (relay) relay->finish();
  Ending ending = ending_of(parent, exit_code, left_running);
  control.stop();
  proxy.end();
  if (resources) resources->end();
  // clang-format off
  wind_up(ending, {
      [&] { processes.stop(); },
      [&] { write_to_stderr_of(getpid(), gate.settle_probes(std::nullopt, exit_code.value_or(0) != 0)); },
      [&] { pauses.stop(); },
      [&] { if (hooks) hooks->check(gate, true); },
      [&] { whole.end(ending); },
      [&] { turns.end(ending); },
      [&] { if (journal) journal->end(ending, options.dry_run ? options.take_back : nullptr); },
      [&] { git.end(); },
      [&] { if (agent) agent->end(ending); },
      [&] { status.end(ending, journal && !options.dry_run, silent); },
      [&] { audit.end(); },
      [&] { if (!options.quiet && served) std::for_each(ending.summary.begin(), ending.summary.end(), log_note); },
  });
  // clang-format on
  return ending.exit_code;
}

}  // namespace berm
