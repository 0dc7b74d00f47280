#include "launcher/guards/watchdog/watchdog.h"

#include <algorithm>

#include "launcher/base/processes/script.h"
#include "policy/engine/hash.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

bool runs_only_berm(const std::vector<std::string>& argv) {
  const std::string_view script = unwrapped(inline_script(argv).value_or(""));
  const std::vector<std::string> programs = programs_of(script);
  return !programs.empty() && !mentions_program(script, "brief") && !mentions_program(script, "run") &&
         std::all_of(programs.begin(), programs.end(),
                     [](const std::string& name) { return name == "berm"; });
}

// `git status` takes and drops a lock, which changes nothing.
bool is_lock_traffic(const Action& action) {
  return action.op != Op::kRename && !is_guarded(action.target) && action.target.path.ends_with(".lock");
}

}  // namespace

bool needs_exit_codes(const Policy::Watchdog& limits) {
  return std::min({limits.repeated_failures, limits.test_flips, limits.breaker_failures,
                   limits.supervise_after}) != kUnlimited;
}

bool is_enabled(const Policy::Watchdog& limits) {
  return needs_exit_codes(limits) || std::min({limits.reverts, limits.edits_per_file.count,
                                               limits.git_reverts, limits.repeated_sequences}) != kUnlimited;
}

Watchdog::Watchdog(const Policy::Watchdog& limits, bool known_agent, Senses senses)
    : known_agent_(known_agent),
      judges_commands_(needs_exit_codes(limits) || limits.repeated_sequences != kUnlimited),
      senses_(std::move(senses)),
      files_(limits, senses_.fingerprint, trips_),
      failures_(limits, trips_),
      flips_(limits, trips_),
      sequences_(limits, trips_),
      breaker_(limits, trips_),
      git_(limits, trips_) {}

std::optional<Refusal> Watchdog::review(const Launch& launch) {
  if (launch.command == nullptr) return known_agent_ ? std::nullopt : review_git(launch);
  if (launch.is_berm) {
    const bool wraps = launch.argv.size() > 1 && (launch.argv[1] == "brief" || launch.argv[1] == "run");
    if (Running* command = running(*launch.command); command != nullptr && !wraps) command->counts = false;
    return std::nullopt;
  }
  const auto script = launch.argv == launch.command->argv ? inline_script(launch.argv) : std::nullopt;
  if (script && mentions_program(*script, "berm")) return std::nullopt;
  std::optional<Refusal> refusal = review_command(*launch.command);
  if (!refusal) return review_git(launch);
  // An agent whose shell cannot be started shows its model no stderr, and may itself stop. So the shell
  // starts, and what it goes on to run or change is refused.
  if (script && !refusal->ask && !programs_of(*script).empty()) return std::nullopt;
  return refusal;
}

std::optional<Refusal> Watchdog::review(const Action& action, const Caller& caller, const Command* command) {
  std::optional<Refusal> refusal = review_change(action, caller, command);
  // The next command can be here before changed() is, and must not be told that nothing has changed.
  if (!refusal && !is_lock_traffic(action)) failures_.changed(signature_of(action.command));
  return refusal;
}

std::optional<Refusal> Watchdog::review_change(const Action& action, const Caller& caller,
                                               const Command* command) {
  const uint64_t now = senses_.now();
  const auto by_git = [&] { return action.exempt || senses_.runs_git(caller); };
  std::optional<Refusal> refusal = command != nullptr ? review_command(*command) : std::nullopt;
  if (refusal) return refusal;
  if (is_guarded(action.target) || (has_destination(action.op) && is_guarded(action.destination))) {
    if (refusal = breaker_.halt(now); refusal && !by_git()) return refusal;
  }
  if (flips_.blocks()) {
    if (refusal = flips_.review(action); refusal && !by_git()) return refusal;
  }
  refusal = files_.review(action, {caller.pid, action.command, commands_started_}, std::cref(by_git), now);
  if (refusal || command != nullptr) return refusal;
  refusal = breaker_.supervision();
  return refusal && needs_supervision(action) ? refusal : std::nullopt;
}

void Watchdog::answered(RuleKey rule, uint64_t command, bool passed) {
  if (passed && rule == RuleKey::kGitReverts) git_.approved();
  if (passed && rule == RuleKey::kRepeatedSequences) sequences_.start_over();
  const auto found = running_.find(command);
  if (found == running_.end()) return;
  Running& answered = found->second;
  if (!passed) {
    answered.counts = false;
    answered.rejected = answered.question.has_value();
  } else if (phase_of(command) == Phase::kWaiting) {
    admit(answered);
  }
}

void Watchdog::changed(const Action& action, pid_t pid, bool by_git) {
  by_git |= action.exempt;
  const uint64_t signature = signature_of(action.command);
  files_.changed(action, {pid, action.command, commands_started_}, by_git, senses_.now());
  if (!judges_commands_) return;
  if (!is_lock_traffic(action)) failures_.changed(signature);
  if (!by_git) flips_.changed(action, signature);
  const Target& file = has_destination(action.op) ? action.destination : action.target;
  constexpr size_t kManyEdits = 1024;
  if (action.command == 0 && is_edit(action) && own_edits_.size() < kManyEdits) {
    if (action.op == Op::kRename || action.op == Op::kDelete)
      own_edits_.erase(hash_text(action.target.path, 0));
    if (action.op != Op::kDelete) own_edits_.insert(hash_text(file.path, 0));
  }
}

void Watchdog::ended(const CommandEnd& end) {
  Phase& phase = phase_of(end.command.number);
  const auto node = running_.extract(end.command.number);
  if (phase != Phase::kAdmitted) {
    phase = Phase::kNeverAdmitted;
    return;
  }
  if (!node || !judges_commands_) return;
  const Running& command = node.mapped();
  last_ended_ = command.attempt;
  const uint64_t now = senses_.now();
  breaker_.ended(command.attempt, command.counts ? end.exit_code : std::nullopt, now);
  if (!command.counts) return;
  sequences_.add(command.step);
  if (!end.exit_code) return;
  failures_.ended(command.attempt, *end.exit_code, now);
  flips_.ended(command.attempt, *end.exit_code == 0);
}

uint64_t Watchdog::signature_of(uint64_t command) const {
  if (const auto found = running_.find(command); found != running_.end())
    return found->second.attempt.signature;
  return command == last_ended_.number ? last_ended_.signature : 0;
}

Watchdog::Phase& Watchdog::phase_of(uint64_t number) {
  if (number >= phases_.size()) phases_.resize(number + 1, Phase::kUnseen);
  return phases_[number];
}

// Null once the command has ended.
Watchdog::Running* Watchdog::running(const Command& command) {
  if (Phase& phase = phase_of(command.number); phase == Phase::kUnseen) {
    phase = Phase::kWaiting;
    Running& added = running_[command.number];
    added.attempt.number = command.number;
    added.only_berm = runs_only_berm(command.argv);
    if (!judges_commands_) return &added;
    added.attempt.signature = hash_text(command_signature(command.argv), hash_text(command.directory, 0));
    added.attempt.text = command_summary(command.argv);
    added.step = added.attempt.signature;
    for (const uint64_t edit : own_edits_) added.step = mix(added.step, edit);
  }
  const auto found = running_.find(command.number);
  return found != running_.end() ? &found->second : nullptr;
}

// A command is admitted once, and then runs to its end.
std::optional<Refusal> Watchdog::review_command(const Command& command) {
  if (phase_of(command.number) == Phase::kAdmitted) return std::nullopt;
  const uint64_t now = senses_.now();
  Running* waiting = running(command);
  if (waiting == nullptr) return breaker_.halt(now);  // for what it left in the background
  if (waiting->only_berm) return std::nullopt;        // a login shell's profile runs programs first
  std::optional<Refusal> refusal;
  if (waiting->rejected) {
    refusal = waiting->question;
    refusal->ask = false;
    return refusal;
  }
  refusal = failures_.review(waiting->attempt, now);
  if (auto halt = breaker_.review(now)) refusal = std::move(halt);
  if (!refusal) refusal = sequences_.review(waiting->attempt, waiting->step);
  if (!refusal) refusal = breaker_.supervision();
  if (!refusal) admit(*waiting);
  waiting->question = refusal && refusal->ask ? refusal : std::nullopt;
  return refusal;
}

void Watchdog::admit(Running& command) {
  phase_of(command.attempt.number) = Phase::kAdmitted;
  ++commands_started_;
  own_edits_.clear();
  breaker_.started(command.attempt, senses_.now());
}

std::optional<Refusal> Watchdog::review_git(const Launch& launch) {
  // git puts its own directory first on the PATH of what it starts, so `git stash` runs git-core/git reset.
  if (name_of(parent_of(launch.path)) == "git-core") return std::nullopt;
  const std::optional<GitCommand> git = parse_git_command(launch.path, launch.argv);
  if (!git) return std::nullopt;
  if (git->subcommand == "commit") files_.forgive_reverts();
  if (launch.command == nullptr) ++loose_git_runs_;
  return git_.review(*git, commands_started_ + loose_git_runs_, senses_.now());
}

// One question for each save, though it takes several calls.
bool Watchdog::needs_supervision(const Action& action) const {
  if (!is_edit(action) || (action.op == Op::kWrite && action.length > 0)) return false;
  const bool makes_temp = action.op == Op::kCreate || action.op == Op::kDelete;
  return !makes_temp || !senses_.is_temp(action.target.path);
}

}  // namespace berm
