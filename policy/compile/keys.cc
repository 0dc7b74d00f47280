#include "policy/compile/keys.h"

#include <algorithm>
#include <array>
#include <climits>

#include "policy/commands/command_rules.h"
#include "policy/network/database_servers.h"
#include "policy/network/host_rules.h"
#include "policy/network/request_rules.h"
#include "policy/support/text.h"

namespace berm {
namespace {

std::string host_problem(std::string_view text) { return host_rule_problem(text).value_or(""); }

std::string name_problem(std::string_view text) {
  const bool good = text.find('/') == std::string_view::npos && text.size() <= NAME_MAX;
  return good ? "" : "give a file's name, not a path";
}

std::string variable_problem(std::string_view text) {
  return text.find_first_of("=$ ,") == std::string_view::npos
             ? ""
             : "give one variable's name, with no $ or value";
}

#define FIELD(member) ([](Draft & draft) -> auto& { return draft.member; })
#define CHOICE_OF_THREE(member, first_word, first, second_word, second, third_word, third) \
  ChoiceKey {                                                                              \
    {first_word, second_word, third_word},                                                 \
        [](const Draft& draft) -> size_t {                                                 \
          return draft.member == (second) ? 1 : draft.member == (third) ? 2 : 0;           \
        },                                                                                 \
        [](Draft& draft, size_t word) {                                                    \
          draft.member = std::array{first, second, third}[word];                           \
        }                                                                                  \
  }
#define CHOICE(member, first_word, first, second_word, second) \
  CHOICE_OF_THREE(member, first_word, first, second_word, second, "", second)

constexpr QuantityKey budget(Field<uint64_t> field) { return {field, Unit::kCount, true}; }
constexpr QuantityKey count(Field<uint64_t> field) { return {field, Unit::kCount}; }
constexpr QuantityKey duration(Field<uint64_t> field) { return {field, Unit::kNanoseconds}; }
constexpr QuantityKey dollars(Field<uint64_t> field) { return {field, Unit::kDollars, true}; }
constexpr QuantityKey pause(Field<uint64_t> field) { return {field, Unit::kNanoseconds, false, false}; }

// clang-format off
constexpr Key kKeys[] = {
  {"mode", CHOICE(mode, "sealed", Mode::kSealed, "preload", Mode::kPreload),
   "sealed: the kernel enforces the policy. preload: only the preloaded library does."},
  {"quiet", FlagKey{FIELD(quiet)},
   "A job that succeeds prints nothing of berm's: no banner, no summary, and no line for a mere probe."},
  {"hardened_programs", FlagKey{FIELD(hardened_programs)},
   "Programs that lock themselves down, as gpg-agent and Chromium do, work in a sealed run."},

  {"filesystem.allow", PathsKey{PathClass::kGuarded},
   "Guarded paths: they may change, and each change is counted and can be undone."},
  {"filesystem.lenient", PathsKey{PathClass::kLenient},
   "Paths where new files are free, and only overwriting or deleting an older one counts. All can be undone."},
  {"filesystem.uncounted", PathsKey{PathClass::kUncounted},
   "Paths whose changes can be undone but cost no budget."},
  {"filesystem.scratch", PathsKey{PathClass::kScratch},
   "Paths that may change freely, with no count and no undo."},
  {"filesystem.read_only", PathsKey{PathClass::kReadOnly}, "Paths that may be read but not changed."},
  {"filesystem.deny", PathsKey{PathClass::kDeny}, "Paths that may be neither read nor changed."},
  {"filesystem.temp", RulesKey{FIELD(filesystem.temp), name_problem},
   "Names of new files that cost nothing until they are renamed onto a real name."},
  {"filesystem.gitignored",
   CHOICE_OF_THREE(filesystem.gitignored, "guarded", PathClass::kGuarded, "uncounted", PathClass::kUncounted,
                   "lenient", PathClass::kLenient),
   "The class of guarded paths that git ignores, by its rules as they were when the run started."},
  {"filesystem.outputs", RulesKey{FIELD(filesystem.outputs), name_problem},
   "With gitignored: lenient, the usual names of directories that builds fill. Changes in them cost nothing."},
  {"filesystem.ignored_outputs", RulesKey{FIELD(filesystem.ignored_outputs), name_problem},
   "The same for names that sources have too. They count only where git ignores them, and make no scratch."},
  {"filesystem.output_files", RulesKey{FIELD(filesystem.output_files), name_problem},
   "With gitignored: lenient, the names of files that compilers make. Ignored ones cost nothing."},
  {"filesystem.tool_marks", RulesKey{FIELD(filesystem.tool_marks), name_problem},
   "With gitignored: lenient, names of files which show that a tool made their directory."},
  {"filesystem.existing", CHOICE(limits.keep_existing, "change", false, "keep", true),
   "keep: only files made in this run may change."},
  {"filesystem.max_file_size", QuantityKey{FIELD(limits.max_file_size), Unit::kBytes},
   "The size that a file may reach."},
  {"filesystem.seal_reads", FlagKey{FIELD(filesystem.seal_reads)},
   "Have the broker open every file, so that read denials inside the workspace are sealed."},

  {"budget.max_files", budget(FIELD(limits.max_files)), "Distinct guarded files that the run may change."},
  {"budget.max_files_per_process", budget(FIELD(limits.max_files_per_process)),
   "Guarded files that one process may change in its life, across exec."},
  {"budget.max_files_per_command", budget(FIELD(limits.max_files_per_command)),
   "Guarded files that one shell command may change."},
  {"budget.max_depth", budget(FIELD(budget.max_depth)),
   "Directory levels that one command's files may span below their common parent."},
  {"budget.max_deletes", budget(FIELD(limits.max_deletes)),
   "Guarded files from before the run that may be deleted."},
  {"budget.max_at_risk", budget(FIELD(limits.max_at_risk)),
   "Files that may be overwritten or deleted although git does not hold their content."},
  {"budget.max_writes", budget(FIELD(limits.max_writes)),
   "Changing operations on guarded files; 0 refuses all."},
  {"budget.refill", duration(FIELD(limits.refill_ns)),
   "Budgets start over after this long with no guarded change tried."},
  {"budget.per_turn", FlagKey{FIELD(budget.per_turn)},
   "Budgets start over with each prompt that a person sends."},
  {"budget.whole_commands", FlagKey{FIELD(budget.whole_commands)},
   "A command that a budget refused is taken back as it ends."},
  {"budget.exempt", RulesKey{FIELD(budget.exempt), command_rule_problem},
   "Commands whose own changes can be undone but are not counted."},
  {"budget.free_git", FlagKey{FIELD(budget.free_git)},
   "git's own changes cost nothing wherever git holds the content that goes."},
  {"budget.on_exceed", CHOICE(budget.ask, "deny", false, "ask", true),
   "Whether a change over budget is refused, or held for a person."},

  {"rate.changes", RateKey{FIELD(limits.changes)}, "The pace of guarded changes."},
  {"rate.execs", RateKey{FIELD(limits.execs)}, "The pace at which programs start."},
  {"rate.connects", RateKey{FIELD(limits.connects)}, "The pace of network connections."},
  {"rate.on_exceed", CHOICE(limits.rate_denies, "delay", false, "deny", true),
   "Whether a call that comes too fast waits, or is refused."},

  {"network.only", OnlyKey{FIELD(network.only), host_problem},
   "The hosts that may be reached; the rest are refused. [] is no network."},
  {"network.deny", RulesKey{FIELD(network.deny), host_problem}, "Hosts that may not be reached."},
  {"network.allow", RulesKey{FIELD(network.allow), host_problem}, "Exceptions to only and deny."},
  {"network.sockets", RulesKey{FIELD(network.sockets)},
   "Unix sockets of processes outside the run that may be reached."},

  {"http.allow", RulesKey{FIELD(http.allow), request_rule_problem}, "Exceptions to ask and deny."},
  {"http.ask", RulesKey{FIELD(http.ask), request_rule_problem, true}, "Requests that are held for a person."},
  {"http.deny", RulesKey{FIELD(http.deny), request_rule_problem, true}, "Requests that are refused."},
  {"http.block_downloads_from", RulesKey{FIELD(http.block_downloads_from), host_problem},
   "Hosts from which only pages and the answers of APIs may be fetched."},

  {"credentials.lend", RulesKey{FIELD(credentials.lend), credential_problem},
   "Built-in credentials that the run can use, and cannot read."},
  {"credentials.ask", RulesKey{FIELD(credentials.ask), credential_problem}, "Those whose first use is held for a person."},
  {"credentials.tokens", TokensKey{}, "Tokens that the run can use with their hosts, and cannot read."},

  {"spend.max_cost", dollars(FIELD(spend.max_cost)), "US dollars that the run may spend on models."},
  {"spend.max_tokens", budget(FIELD(spend.max_tokens)), "Tokens that the run may use: input, cached and output."},
  {"spend.max_cost_per_turn", dollars(FIELD(spend.max_cost_per_turn)),
   "US dollars that may be spent after each prompt that a person sends."},
  {"spend.on_exceed", CHOICE(spend.ask, "deny", false, "ask", true),
   "Whether a request at a ceiling is refused, or held for a person."},
  {"spend.hosts", RulesKey{FIELD(spend.hosts), host_problem}, "Gateways to meter, beside the known hosts of models."},
  {"spend.prices", PricesKey{}, "US dollars for a million tokens, by model."},

  {"databases.servers", RulesKey{FIELD(databases.servers), database_server_problem},
   "Servers of PostgreSQL, MySQL and Redis whose connections are read."},
  {"databases.max_rows", budget(FIELD(databases.max_rows)), "Rows or keys from before the run that may be deleted or updated."},
  {"databases.free", RulesKey{FIELD(databases.free)}, "Names of databases in which anything goes."},
  {"databases.on_destroy", CHOICE(databases.ask, "deny", false, "ask", true),
   "Whether a drop, a truncation, emptying a table, a flush or passing max_rows is refused, or held for a person."},

  {"commands.only", OnlyKey{FIELD(commands.only), command_rule_problem},
   "The commands that may run; the rest are refused. It lifts no deny."},
  {"commands.allow", RulesKey{FIELD(commands.allow), command_rule_problem},
   "Exceptions to only, deny and ask."},
  {"commands.deny", RulesKey{FIELD(commands.deny), command_rule_problem, true}, "Commands that are refused."},
  {"commands.ask", RulesKey{FIELD(commands.ask), command_rule_problem, true},
   "Commands that are held for a person."},
  {"commands.shell", FlagKey{FIELD(commands.shell)}, "false refuses shells."},

  {"git.guard_config", FlagKey{FIELD(git.guard_config)},
   "A repository's config may change only in keys that cannot run a program."},
  {"git.ask_before_loss", FlagKey{FIELD(git.ask_before_loss)},
   "git reset --hard, clean, checkout and their kin pass if they would lose nothing, and are held if they would."},
  {"git.hooks", CHOICE(git.ask_hooks, "read_only", false, "ask", true),
   "ask: git, git-lfs and husky may write the hooks that they are known for, and a person is asked about others."},

  {"outside.signals", CHOICE(outside.ask_signals, "deny", false, "ask", true),
   "Whether a signal to a process outside a sealed run is refused, or held for a person."},
  {"outside.worktrees", CHOICE(outside.ask_worktrees, "deny", false, "ask", true),
   "Whether `git worktree add` outside the workspace is refused, or held for a person."},

  {"env.deny", RulesKey{FIELD(env.deny), variable_problem}, "Variables that the program does not get."},
  {"env.allow", RulesKey{FIELD(env.allow), variable_problem}, "Exceptions to deny."},

  {"approval.ask", RulesKey{FIELD(approval.ask)},
   "What is held for a person: delete, overwrite, connect, exec, purchase, send_email, form_submission, or changes to these paths."},
  {"approval.timeout", pause(FIELD(approval.timeout_ns)), "How long a held action waits before it is refused."},
  {"approval.command", WordsKey{FIELD(approval.command)},
   "A program, with its arguments, that decides held actions."},

  {"attended.key", KeystrokeKey{FIELD(attended.key)}, "The key that opens berm's panel in an attended run, or none."},

  {"resources.memory", QuantityKey{FIELD(resources.memory), Unit::kBytes}, "The memory that the run may use."},
  {"resources.cpu", QuantityKey{FIELD(resources.cpu_percent), Unit::kPercent},
   "The share of one processor that the run may use."},
  {"resources.processes", count(FIELD(resources.processes)), "Processes that the run may have at once."},
  {"resources.timeout", duration(FIELD(resources.timeout_ns)), "The run is ended after this long."},
  {"resources.idle_timeout", duration(FIELD(resources.idle_timeout_ns)),
   "The run is ended after doing nothing for this long."},

  {"watchdog.reverts", count(FIELD(watchdog.reverts)), "Trips when a file returns to an earlier content this often."},
  {"watchdog.edits_per_file", RateKey{FIELD(watchdog.edits_per_file)}, "Trips when one file is edited more often than this."},
  {"watchdog.cooldown", pause(FIELD(watchdog.cooldown_ns)), "How long a tripped rule goes on refusing."},
  {"watchdog.repeated_failures", count(FIELD(watchdog.repeated_failures)),
   "Trips when a command fails the same way this often with no file changed between."},
  {"watchdog.test_flips", count(FIELD(watchdog.test_flips)),
   "Trips when a command goes from passing to failing and back this often."},
  {"watchdog.git_reverts", count(FIELD(watchdog.git_reverts)), "Trips when a git operation is reversed within two commands this often."},
  {"watchdog.repeated_sequences", count(FIELD(watchdog.repeated_sequences)),
   "Trips when the same sequence of commands recurs more often than this."},
  {"watchdog.breaker.failures", count(FIELD(watchdog.breaker_failures)),
   "Failures in a row that open the circuit breaker."},
  {"watchdog.breaker.recovery", pause(FIELD(watchdog.breaker_recovery_ns)), "How long the breaker stays open."},
  {"watchdog.supervise_after", count(FIELD(watchdog.supervise_after)),
   "After this many failed commands in a row, each command and edit asks."},

  {"undo.enabled", FlagKey{FIELD(undo.enabled)}, "Keep the old version of what changes."},
  {"undo.max_size", QuantityKey{FIELD(undo.max_size), Unit::kBytes}, "The space that old versions may take."},
  {"undo.keep", duration(FIELD(undo.keep_ns)), "How long ended runs are kept."},
  {"undo.sync", FlagKey{FIELD(undo.sync)}, "Flush each old version to disk before the change happens."},

  {"audit.reads", FlagKey{FIELD(audit.reads)}, "Record allowed reads too."},
  {"audit.file", FileKey{FIELD(audit.file)}, "A file that gets a copy of every event."},

  {"preset.agent", FlagKey{FIELD(preset.agent)}, "The preset is added when a program of its name is wrapped."},
  {"preset.home", FlagKey{FIELD(preset.home)}, "The preset's paths hold only where no other rule does."},
  {"preset.read_only_if_present", RulesKey{FIELD(preset.read_only_if_present)},
   "Paths in the home directory that may be made, but not changed by a later run."},
  {"preset.read_only_if_named_in", RulesKey{FIELD(preset.read_only_if_named_in)},
   "Files that run scripts, which are then read-only if they lie in the home directory."},
  {"preset.warning", RulesKey{FIELD(preset.warning)}, "Printed whenever the preset is used."},
  {"preset.scratch_if_ignored", RulesKey{FIELD(preset.scratch_if_ignored), name_problem},
   "Directories at the workspace's top that are scratch if git ignores them and tracks nothing in them."},
  {"preset.git_directory",
   CHOICE(preset.git_directory, "read_only", PathClass::kReadOnly, "uncounted", PathClass::kUncounted),
   "The class of the repository's git directory. Its hooks are read-only either way."},
};
// clang-format on

#undef FIELD
#undef CHOICE
#undef CHOICE_OF_THREE

}  // namespace

std::span<const Key> all_keys() { return kKeys; }

std::string credential_problem(std::string_view name) {
  const std::vector<std::string> known{"git-sign", "git-fetch", "git-push", "gh", "npm", "pypi", "netrc"};
  return std::ranges::count(known, name) != 0 ? "" : "give one of " + join(known, ", ");
}

bool is_section_of_limits(std::string_view section) {
  return section == "budget" || section == "rate" || section == "resources" || section == "spend" ||
         section == "watchdog" || section == "watchdog.breaker";
}

}  // namespace berm
