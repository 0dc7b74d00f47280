#pragma once

// A policy after all its layers are merged and its paths made real. Plain data.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "policy/engine/action.h"
#include "policy/engine/limits.h"
#include "policy/model/allowance.h"

namespace berm {

enum class Mode : uint8_t { kSealed, kPreload };

// Where a rule or value was written.
struct Origin {
  std::string file;  // a path, "preset standard", "--set", "berm grant", or "berm" for its own rules
  int line = 0;
  int column = 0;
  int layer = 0;  // the later layer has the higher number
  bool preset = false;

  std::string where() const { return line > 0 ? file + ":" + std::to_string(line) : file; }
};

// A rule about a host, socket, command or variable.
struct Rule {
  std::string text;
  std::string message;  // what to tell a refused program, if the rule says
  Origin origin;
};

struct PathRule {
  PathClass path_class = PathClass::kDeny;
  std::string base;   // a real absolute path, taken literally
  std::string glob;   // the names beneath `base`, from the first with a wildcard on; empty for a literal rule
  uint8_t flags = 0;  // RuleFlag
  std::string text;   // as written
  Origin origin;
};

// An entry of credentials.tokens. With no file or command, the token is in berm's own `variable`.
struct TokenRule {
  std::string variable;
  std::vector<std::string> hosts;
  std::string file;
  std::vector<std::string> command;
  Origin origin;
};

// Billionths of a dollar for a million tokens.
struct ModelPrice {
  std::string model;  // may have wildcards
  uint64_t input = 0;
  uint64_t output = 0;
  uint64_t cache_read = 0;
  uint64_t cache_write = 0;
  uint64_t long_prompt =
      kUnlimited;  // above this many tokens a prompt costs double, and its output half more
  Origin origin;
};

struct Policy {
  std::string workspace;  // real path
  std::string name;       // for the banner: the file or preset, and any agent preset added
  std::string agent;      // "claude" and so on, if the program is a known agent
  std::vector<std::string> warnings;
  std::map<std::string, Origin> origins;  // of single values, by key ("budget.max_files")
  std::vector<Allowance> allowances;      // those in force; see apply_allowances()

  Mode mode = Mode::kSealed;
  bool quiet = false;              // a job that succeeds prints nothing of berm's
  bool hardened_programs = false;  // may make user namespaces, and are kept dumpable
  Limits limits;

  struct Filesystem {
    std::vector<PathRule> rules;
    std::vector<Rule> temp;
    PathClass gitignored = PathClass::kGuarded;
    std::vector<Rule> outputs;            // the usual names of directories that builds fill
    std::vector<Rule> ignored_outputs;    // those that are as often names of sources
    std::vector<Rule> output_files;       // names of files that builds leave beside the sources
    std::vector<Rule> tool_marks;         // names of files which show that a tool made their directory
    bool spares_tool_directories = true;  // whether those can make scratch; not in a dry run
    bool seal_reads = false;
  } filesystem;

  struct Budget {
    uint64_t max_depth = kUnlimited;
    std::vector<Rule> exempt;
    bool free_git = false;  // git's own changes cost nothing where git holds what goes
    bool ask = false;       // on_exceed: ask
    bool whole_commands = false;
    bool per_turn = false;
  } budget;

  struct Attended {
    std::string key = "ctrl-]";
  } attended;

  struct Network {
    std::optional<std::vector<Rule>> only;
    std::vector<Rule> deny;
    std::vector<Rule> allow;
    std::vector<Rule> sockets;  // with ~ and variables expanded
    bool dry_run = false;       // --dry-run emptied `only` and `sockets`, which a refusal then says
  } network;

  struct Http {
    std::vector<Rule> allow;
    std::vector<Rule> ask;
    std::vector<Rule> deny;
    std::vector<Rule> block_downloads_from;
  } http;

  struct Credentials {
    std::vector<Rule> lend;  // the names of built-in ones
    std::vector<Rule> ask;
    std::vector<TokenRule> tokens;
  } credentials;

  struct Databases {
    std::vector<Rule> servers;
    uint64_t max_rows = kUnlimited;
    std::vector<Rule> free;
    bool ask = true;  // on_destroy: ask
  } databases;

  // Costs are in billionths of a dollar.
  struct Spend {
    uint64_t max_cost = kUnlimited;
    uint64_t max_tokens = kUnlimited;
    uint64_t max_cost_per_turn = kUnlimited;
    bool ask = false;  // on_exceed: ask
    std::vector<Rule> hosts;
    std::vector<ModelPrice> prices;  // of two for one model, the later counts

    bool is_metered() const {
      return max_cost != kUnlimited || max_tokens != kUnlimited || max_cost_per_turn != kUnlimited ||
             !hosts.empty();
    }
  } spend;

  struct Commands {
    std::optional<std::vector<Rule>> only;
    std::vector<Rule> allow;
    std::vector<Rule> deny;
    std::vector<Rule> ask;
    bool shell = true;
  } commands;

  struct Git {
    bool guard_config = false;
    bool ask_before_loss = false;
    bool ask_hooks = false;  // hooks: ask
  } git;

  struct Outside {
    bool ask_signals = false;
    bool ask_worktrees = false;
  } outside;

  struct Env {
    std::vector<Rule> deny;
    std::vector<Rule> allow;
  } env;

  struct Approval {
    std::vector<Rule> ask;        // the kinds of action, such as "delete"
    std::vector<PathRule> paths;  // the entries of approval.ask that are paths
    uint64_t timeout_ns = 120'000'000'000;
    std::vector<std::string> command;
  } approval;

  struct Resources {
    uint64_t memory = kUnlimited;
    uint64_t cpu_percent = kUnlimited;  // of one processor
    uint64_t processes = kUnlimited;
    uint64_t timeout_ns = kUnlimited;
    uint64_t idle_timeout_ns = kUnlimited;
  } resources;

  // kUnlimited turns a rule off.
  struct Watchdog {
    uint64_t reverts = kUnlimited;
    Rate edits_per_file;
    uint64_t cooldown_ns = 300'000'000'000;
    uint64_t repeated_failures = kUnlimited;
    uint64_t test_flips = kUnlimited;
    uint64_t git_reverts = kUnlimited;
    uint64_t repeated_sequences = kUnlimited;
    uint64_t breaker_failures = kUnlimited;
    uint64_t breaker_recovery_ns = 300'000'000'000;
    uint64_t supervise_after = kUnlimited;
  } watchdog;

  struct Undo {
    bool enabled = true;
    uint64_t max_size = 5'000'000'000;
    uint64_t keep_ns = uint64_t{14} * 24 * 3600 * 1'000'000'000;
    bool sync = false;
  } undo;

  struct Audit {
    bool reads = false;
    std::string file;  // absolute, or empty
  } audit;
};

// The key that a class is written under: "filesystem.read_only".
constexpr const char* key_for(PathClass path_class) {
  constexpr const char* kKeys[] = {"filesystem.deny",    "filesystem.read_only", "filesystem.allow",
                                   "filesystem.lenient", "filesystem.uncounted", "filesystem.scratch"};
  return kKeys[static_cast<size_t>(path_class)];
}

// The word for a class in messages and JSON: "guarded".
constexpr const char* name_for(PathClass path_class) {
  constexpr const char* kNames[] = {"deny", "read_only", "guarded", "lenient", "uncounted", "scratch"};
  return kNames[static_cast<size_t>(path_class)];
}

}  // namespace berm
