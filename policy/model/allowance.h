#pragma once

#include <cstdint>
#include <string>

namespace berm {

// One exception to a policy, as `berm allow` remembers it.
struct Allowance {
  enum class Kind : uint8_t {
    kRead,        // a real path, taken literally
    kWrite,       // likewise
    kHost,        // an entry of network.allow
    kSocket,      // a real path, or "@name"
    kCommand,     // an entry of commands.allow
    kSignal,      // a program's name, or "PID:START" for one process
    kUnasked,     // a real path or a "host:port" that approval.ask no longer holds
    kCredential,  // the name of a built-in one
    kDatabase,    // a database's name, or a server as a `connect` event has it
    kGitSetting,  // a key of a repository's config, as git compares it
    kSet,         // KEY=VALUE
    kFiles,       // a number by which the next run's budgets are raised
    kChanges,     // the same, but for the budgets that count losses
  };

  Kind kind = Kind::kRead;
  std::string value;

  // Whether it is what `berm grant` leaves for one run.
  bool is_grant() const { return kind == Kind::kFiles || kind == Kind::kChanges; }

  bool operator==(const Allowance&) const = default;
};

// Its flag without the dashes, and its word in the store.
constexpr const char* name_for(Allowance::Kind kind) {
  constexpr const char* kNames[] = {"read",   "write",   "host",       "socket",   "command",
                                    "signal", "unasked", "credential", "database", "git-setting",
                                    "set",    "files",   "changes"};
  return kNames[static_cast<size_t>(kind)];
}

}  // namespace berm
