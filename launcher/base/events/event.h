#pragma once

#include <sys/types.h>

#include <cerrno>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "policy/engine/action.h"

namespace berm {

enum class Outcome : uint8_t {
  kAllowed,
  kDenied,
  kDelayed,
  kHeld,
  kApproved,
  kRejected,
  kExpired,
  kWouldDeny
};

// The `verdict` of the audit's JSON.
constexpr const char* name_for(Outcome outcome) {
  constexpr const char* kNames[] = {"allowed",  "denied",   "delayed", "held",
                                    "approved", "rejected", "expired", "would_deny"};
  return kNames[static_cast<size_t>(outcome)];
}

constexpr bool is_refusal(Outcome outcome) {
  return outcome == Outcome::kDenied || outcome == Outcome::kRejected || outcome == Outcome::kExpired;
}

// The `action` of the audit's JSON.
constexpr const char* name_for(Op op) {
  constexpr const char* kNames[] = {"read",   "create",   "write", "metadata", "delete",
                                    "rename", "exchange", "link",  "exec",     "connect"};
  return kNames[static_cast<size_t>(op)];
}

// Something that a run did or was refused. Paths and arguments are raw bytes; `message` is already escaped.
struct Event {
  uint64_t seq = 0;      // from 1, without gaps
  uint64_t time_ns = 0;  // since 1970
  pid_t pid = 0;
  std::string program;
  uint64_t command = 0;  // the number of the command that the process belongs to, or 0

  std::string action;  // name_for(Op), or another word for what is not an Action
  std::string path;    // absolute; the program's file for an exec
  std::string target;  // the new name of a rename or link; the host and port, or socket, of a connect
  std::vector<std::string> argv;
  std::optional<PathClass> path_class;  // of a change; of its stricter end if it has two
  bool directory = false;

  Outcome verdict = Outcome::kAllowed;
  std::string rule;  // the policy key that decided, if one did
  bool reversible = false;
  int error = 0;  // the errno of a refusal, or of an allowed call that failed
  std::string message;

  std::string id;  // of a held action
  std::string
      details;  // a JSON object whose members join the event's own: `impact`, `decided_by`, `exit_code`
};

// A refusal that is recorded but not worth a word: Python tries to cache what it imports wherever that lies,
// and does not mind failing.
inline bool is_routine_attempt(const Event& event) {
  return event.error == EACCES && event.path.find("/__pycache__") != std::string::npos;
}

}  // namespace berm
