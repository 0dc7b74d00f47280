#pragma once

#include <sys/types.h>

#include <cerrno>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/engine/action.h"
#include "policy/model/rule_key.h"

namespace berm {

enum class Outcome : uint8_t {
  kAllowed,
  kDenied,
  kDelayed,
  kHeld,
  kApproved,
  kRejected,
  kExpired,
  kWouldDeny,
  kProbed,  // turned away without a word, since the program was only looking
};

// The `verdict` of the audit's JSON.
constexpr const char* name_for(Outcome outcome) {
  constexpr const char* kNames[] = {"allowed",  "denied",  "delayed",    "held",  "approved",
                                    "rejected", "expired", "would_deny", "probed"};
  return kNames[static_cast<size_t>(outcome)];
}

constexpr bool is_refusal(Outcome outcome) {
  return outcome == Outcome::kDenied || outcome == Outcome::kRejected || outcome == Outcome::kExpired;
}

// What an event is about. It begins with the values of Op.
enum class Act : uint8_t {
  kRead,
  kCreate,
  kWrite,
  kMetadata,
  kDelete,
  kRename,
  kExchange,
  kLink,
  kExec,
  kConnect,
  kCommand,  // has ended
  kGrant,
  kStop,
  kWatchdog,
  kWithdraw,  // of a held action whose caller was interrupted
  kAllocation,
  kFork,
  kMount,
  kSeccomp,
  kTerminalInput,
  kCall,  // one that could not be read
  kSignal,
  kTurn,
  kRewind,
  kRollback,
  kRequest,
  kModel,
  kCredential,
  kPush,
  kStatement,
  kUnknown,  // stored by a newer berm
};

constexpr Act act_for(Op op) { return static_cast<Act>(op); }
static_assert(act_for(Op::kConnect) == Act::kConnect);

// The `action` of the audit's JSON.
constexpr const char* name_for(Act act) {
  constexpr const char* kNames[] = {
      "read",     "create",  "write",   "metadata",       "delete", "rename",    "exchange", "link",
      "exec",     "connect", "command", "grant",          "stop",   "watchdog",  "withdraw", "allocation",
      "fork",     "mount",   "seccomp", "terminal input", "call",   "signal",    "turn",     "rewind",
      "rollback", "request", "model",   "credential",     "push",   "statement", "unknown"};
  static_assert(std::size(kNames) == static_cast<size_t>(Act::kUnknown) + 1);
  return kNames[static_cast<size_t>(act)];
}

// The inverse of name_for(), among the values up to `last`.
template <typename Enum>
std::optional<Enum> named(std::string_view name, Enum last) {
  for (uint8_t value = 0; value <= static_cast<uint8_t>(last); ++value) {
    if (name == name_for(static_cast<Enum>(value))) return static_cast<Enum>(value);
  }
  return std::nullopt;
}

// Something that a run did or was refused. Paths and arguments are raw bytes; `message` is already escaped.
struct Event {
  uint64_t seq = 0;      // from 1, without gaps
  uint64_t time_ns = 0;  // since 1970
  uint64_t turn = 0;     // how many turns have begun; a kTurn event belongs to the one that it begins
  pid_t pid = 0;
  std::string program;
  uint64_t command = 0;  // the number of the command that the process belongs to, or 0

  Act action = Act::kUnknown;
  std::string path;    // absolute; the program's file for an exec
  std::string target;  // the new name of a rename or link; the host and port, or socket, of a connect
  std::vector<std::string> argv;
  std::optional<PathClass> path_class;  // of a change; of its stricter end if it has two
  bool directory = false;

  Outcome verdict = Outcome::kAllowed;
  RuleKey rule = RuleKey::kNone;
  bool reversible = false;
  int error = 0;  // the errno of a refusal, or of an allowed call that failed
  std::string message;

  std::string id;  // of a held action
  // A JSON object whose members join the event's own: `impact`, `decided_by`, `exit_code`.
  std::string details;
};

// A refusal that is recorded but not worth a word: Python tries to cache what it imports wherever that lies,
// and does not mind failing.
inline bool is_routine_attempt(const Event& event) {
  return event.error == EACCES && event.path.find("/__pycache__") != std::string::npos;
}

}  // namespace berm
