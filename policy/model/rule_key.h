#pragma once

// What decided an action. The audit and the status store the name, so rows may be added anywhere.

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace berm {

enum class RuleSection : uint8_t {
  kNone,
  kFilesystem,
  kBudget,
  kRate,
  kNetwork,
  kHttp,
  kSpend,
  kCredentials,
  kDatabases,
  kCommands,
  kWatchdog,
  kOther
};

enum class RuleKey : uint8_t {
  kNone,
  kFilesystem,
  kPathDeny,
  kPathReadOnly,
  kPathAllow,
  kExisting,
  kMaxFileSize,
  kBudget,
  kMaxFiles,
  kMaxFilesPerProcess,
  kMaxFilesPerCommand,
  kMaxDeletes,
  kMaxAtRisk,
  kMaxWrites,
  kMaxDepth,
  kRefill,
  kChangeRate,
  kExecRate,
  kConnectRate,
  kNetwork,
  kNetworkOnly,
  kNetworkDeny,
  kNetworkAllow,
  kSockets,
  kHttp,
  kHttpAllow,
  kHttpAsk,
  kHttpDeny,
  kDownloads,
  kMaxCost,
  kMaxTokens,
  kMaxCostPerTurn,
  kCredentialsLend,
  kCredentialsAsk,
  kRemoteRefs,
  kDatabaseServers,
  kMaxRows,
  kOnDestroy,
  kCommandsOnly,
  kCommandsAllow,
  kCommandsDeny,
  kCommandsAsk,
  kShell,
  kReverts,
  kEditsPerFile,
  kRepeatedFailures,
  kTestFlips,
  kGitReverts,
  kRepeatedSequences,
  kBreaker,
  kSuperviseAfter,
  kGuardConfig,
  kGitHooks,
  kHistoryRewrite,
  kAskBeforeLoss,
  kApprovalAsk,
  kSignals,
  kMemory,
  kCpu,
  kProcesses,
  kUndo,
  kUndoMaxSize,
  kAudit,
  kMode,
  kNotCovered,
};

struct RuleKeyRow {
  RuleKey key;
  const char* name;
  RuleSection section;
};

inline constexpr RuleKeyRow kRuleKeys[] = {
    {RuleKey::kNone, "", RuleSection::kNone},
    {RuleKey::kFilesystem, "filesystem", RuleSection::kFilesystem},
    {RuleKey::kPathDeny, "filesystem.deny", RuleSection::kFilesystem},
    {RuleKey::kPathReadOnly, "filesystem.read_only", RuleSection::kFilesystem},
    {RuleKey::kPathAllow, "filesystem.allow", RuleSection::kFilesystem},
    {RuleKey::kExisting, "filesystem.existing", RuleSection::kFilesystem},
    {RuleKey::kMaxFileSize, "filesystem.max_file_size", RuleSection::kFilesystem},
    {RuleKey::kBudget, "budget", RuleSection::kBudget},
    {RuleKey::kMaxFiles, "budget.max_files", RuleSection::kBudget},
    {RuleKey::kMaxFilesPerProcess, "budget.max_files_per_process", RuleSection::kBudget},
    {RuleKey::kMaxFilesPerCommand, "budget.max_files_per_command", RuleSection::kBudget},
    {RuleKey::kMaxDeletes, "budget.max_deletes", RuleSection::kBudget},
    {RuleKey::kMaxAtRisk, "budget.max_at_risk", RuleSection::kBudget},
    {RuleKey::kMaxWrites, "budget.max_writes", RuleSection::kBudget},
    {RuleKey::kMaxDepth, "budget.max_depth", RuleSection::kBudget},
    {RuleKey::kRefill, "budget.refill", RuleSection::kBudget},
    {RuleKey::kChangeRate, "rate.changes", RuleSection::kRate},
    {RuleKey::kExecRate, "rate.execs", RuleSection::kRate},
    {RuleKey::kConnectRate, "rate.connects", RuleSection::kRate},
    {RuleKey::kNetwork, "network", RuleSection::kNetwork},
    {RuleKey::kNetworkOnly, "network.only", RuleSection::kNetwork},
    {RuleKey::kNetworkDeny, "network.deny", RuleSection::kNetwork},
    {RuleKey::kNetworkAllow, "network.allow", RuleSection::kNetwork},
    {RuleKey::kSockets, "network.sockets", RuleSection::kNetwork},
    {RuleKey::kHttp, "http", RuleSection::kHttp},
    {RuleKey::kHttpAllow, "http.allow", RuleSection::kHttp},
    {RuleKey::kHttpAsk, "http.ask", RuleSection::kHttp},
    {RuleKey::kHttpDeny, "http.deny", RuleSection::kHttp},
    {RuleKey::kDownloads, "http.block_downloads_from", RuleSection::kHttp},
    {RuleKey::kMaxCost, "spend.max_cost", RuleSection::kSpend},
    {RuleKey::kMaxTokens, "spend.max_tokens", RuleSection::kSpend},
    {RuleKey::kMaxCostPerTurn, "spend.max_cost_per_turn", RuleSection::kSpend},
    {RuleKey::kCredentialsLend, "credentials.lend", RuleSection::kCredentials},
    {RuleKey::kCredentialsAsk, "credentials.ask", RuleSection::kCredentials},
    {RuleKey::kRemoteRefs, "credentials", RuleSection::kCredentials},
    {RuleKey::kDatabaseServers, "databases.servers", RuleSection::kDatabases},
    {RuleKey::kMaxRows, "databases.max_rows", RuleSection::kDatabases},
    {RuleKey::kOnDestroy, "databases.on_destroy", RuleSection::kDatabases},
    {RuleKey::kCommandsOnly, "commands.only", RuleSection::kCommands},
    {RuleKey::kCommandsAllow, "commands.allow", RuleSection::kCommands},
    {RuleKey::kCommandsDeny, "commands.deny", RuleSection::kCommands},
    {RuleKey::kCommandsAsk, "commands.ask", RuleSection::kCommands},
    {RuleKey::kShell, "commands.shell", RuleSection::kCommands},
    {RuleKey::kReverts, "watchdog.reverts", RuleSection::kWatchdog},
    {RuleKey::kEditsPerFile, "watchdog.edits_per_file", RuleSection::kWatchdog},
    {RuleKey::kRepeatedFailures, "watchdog.repeated_failures", RuleSection::kWatchdog},
    {RuleKey::kTestFlips, "watchdog.test_flips", RuleSection::kWatchdog},
    {RuleKey::kGitReverts, "watchdog.git_reverts", RuleSection::kWatchdog},
    {RuleKey::kRepeatedSequences, "watchdog.repeated_sequences", RuleSection::kWatchdog},
    {RuleKey::kBreaker, "watchdog.breaker", RuleSection::kWatchdog},
    {RuleKey::kSuperviseAfter, "watchdog.supervise_after", RuleSection::kWatchdog},
    {RuleKey::kGuardConfig, "git.guard_config", RuleSection::kOther},
    {RuleKey::kGitHooks, "git.hooks", RuleSection::kOther},
    {RuleKey::kHistoryRewrite, "git.history_rewrite", RuleSection::kOther},
    {RuleKey::kAskBeforeLoss, "git.ask_before_loss", RuleSection::kOther},
    {RuleKey::kApprovalAsk, "approval.ask", RuleSection::kOther},
    {RuleKey::kSignals, "outside.signals", RuleSection::kOther},
    {RuleKey::kMemory, "resources.memory", RuleSection::kOther},
    {RuleKey::kCpu, "resources.cpu", RuleSection::kOther},
    {RuleKey::kProcesses, "resources.processes", RuleSection::kOther},
    {RuleKey::kUndo, "undo", RuleSection::kOther},
    {RuleKey::kUndoMaxSize, "undo.max_size", RuleSection::kOther},
    {RuleKey::kAudit, "audit", RuleSection::kOther},
    {RuleKey::kMode, "mode", RuleSection::kOther},
    {RuleKey::kNotCovered, "mode.not_covered", RuleSection::kOther},
};

static_assert(
    [] {
      size_t index = 0;
      for (const RuleKeyRow& row : kRuleKeys) {
        if (static_cast<size_t>(row.key) != index++) return false;
      }
      return true;
    }(),
    "the rows are in the order of RuleKey");

constexpr const char* name_for(RuleKey key) { return kRuleKeys[static_cast<size_t>(key)].name; }
constexpr RuleSection section_of(RuleKey key) { return kRuleKeys[static_cast<size_t>(key)].section; }

// kNone for a name that this berm does not know.
constexpr RuleKey rule_named(std::string_view name) {
  for (const RuleKeyRow& row : kRuleKeys) {
    if (name == row.name) return row.key;
  }
  return RuleKey::kNone;
}

}  // namespace berm
