#pragma once

// What the broker and the shim's mailbox put to the Gate, and what comes back.

#include <sys/socket.h>
#include <sys/types.h>

#include <cerrno>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "launcher/base/events/event.h"
#include "launcher/base/processes/process_facts.h"
#include "policy/commands/reading.h"
#include "policy/engine/action.h"
#include "policy/model/allowance.h"

namespace berm {

// The thread that is waiting for an answer.
class Caller {
 public:
  virtual ~Caller() = default;

  // Whether to stop waiting on its behalf, because it died, the run is ending, or it has a signal to take.
  // Whoever waits polls this about every 20 ms and then refuses with EINTR, before any side effect.
  virtual bool gave_up() = 0;

  pid_t pid = 0;
  pid_t tid = 0;
  std::optional<ProcessFacts> process;  // filled in by the Gate before any guard sees the caller
};

// A caller that is known only by its process, and gives up when that ends.
class ProcessCaller : public Caller {
 public:
  explicit ProcessCaller(pid_t id) { pid = tid = id; }
  bool gave_up() override;
};

// How a call that must be turned away can be harmless.
enum class Probe : uint8_t {
  kNone,
  kOptional,  // the program looks for something that it can do without; a refusal only if it then fails
  kHarmless,  // never a refusal
};

// Printed as "berm: refused ACTION of SUBJECT: `reason` `advice`", and then the command that grants `mend`.
// Both texts are whole sentences, already escaped.
struct Refusal {
  int error = EACCES;  // EINTR is neither printed nor recorded
  RuleKey rule = RuleKey::kNone;
  std::string reason;  // "budget.max_deletes (50) is used up."
  std::string advice;  // the way forward without a person's help
  // The least that would let it through. For a limit, the Gate works that out from `rule`.
  std::optional<Allowance> mend;
  Probe probe = Probe::kNone;
  bool ask = false;   // a person may allow it; with no approver it stands
  bool firm = false;  // it stands even under --observe
  Outcome outcome = Outcome::kDenied;
  std::string id;       // of the held action that ended in this refusal
  std::string details;  // see Event
  std::string effect;   // for a question about neither a change, an exec nor a connect: what a yes does
};

// A change to a guarded or uncounted path that the engine has allowed. It has not happened yet.
struct Change {
  const Action& action;
  Caller& caller;
  uint64_t id = 0;          // unique in the run
  bool appends = false;     // a kWrite that opens the file for appending and nothing else
  bool reversible = false;  // set by the journal
  // In sealed mode, the pinned parent directory of each end; otherwise -1.
  int target_directory = -1;
  int destination_directory = -1;
};

// A program about to start. Its file exists.
struct Exec {
  Caller& caller;
  std::string path;       // absolute, with the last name as the caller gave it, which may be a symlink
  std::string real_path;  // with that resolved too
  std::vector<std::string> argv;
  Variables environment;
  mutable std::string known_directory;  // see directory()
  bool complete = true;                 // false if `argv` or `environment` was too long to read whole
  bool spawns = false;  // posix_spawn in preload mode: it will run in a new child of the caller
  bool covered = true;  // false if preload mode's shim will not reach into it
  bool may_be_script = true;

  // For guards to set.
  RuleKey flag = RuleKey::kNone;  // marks the event, as kHistoryRewrite does
  Marks marks;
  std::vector<uint64_t> approvals;  // at first the caller's

  // The caller's working directory. Few execs need it, and a first look into /proc/PID is slow.
  const std::string& directory() const;
};

// A socket about to be connected, or a datagram about to be sent.
struct Connect {
  Caller& caller;
  sockaddr_storage address{};
  socklen_t address_length = 0;
  int socket_type = 0;   // SOCK_STREAM and so on
  std::string target;    // for messages and the audit: "example.org:443", or a socket's real path
  std::string host;      // the name that the built-in proxy was asked for; there may then be no address
  int socket_file = -1;  // in sealed mode, the pinned file of a unix socket
  // Set by a guard for plumbing, such as libc looking for nscd. The review ends there, with no line or
  // event.
  bool routine = false;
  bool diverted = false;  // a guard has put in `address` where the call must go instead
};

// The Gate's answer. `line` is for the caller's stderr; it is empty when a repeat is folded.
struct Ruling {
  int error = 0;
  std::string line;
};

}  // namespace berm
