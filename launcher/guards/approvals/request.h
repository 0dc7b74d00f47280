#pragma once

// What a person is asked, and what they answer. All text is already escaped, with secrets masked.

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "launcher/base/events/event.h"
#include "policy/model/allowance.h"

namespace berm {

struct Impact {
  std::string summary;  // "deletes 3 files (12.4 kB)"
  uint64_t files = 0;
  uint64_t bytes = 0;
  std::optional<uint64_t> in_git;  // how many of the files git holds as they are now, if it could be asked
  uint64_t undoable = 0;           // how many of them `berm undo` could bring back
  bool reversible = false;
  std::vector<std::string> paths;  // from the workspace; a directory ends in "/"
  uint64_t more_paths = 0;         // how many were left out of `paths`
  bool selectable = false;         // `paths` may be approved one by one
  std::vector<std::string> fixed;  // but not these, which hold scratch files that berm cannot keep back
};

struct Request {
  std::string id;
  std::string run;
  std::string workspace;
  uint64_t time_ns = 0;  // since 1970
  uint64_t expires_ns = 0;

  pid_t pid = 0;
  std::string program;
  uint64_t command = 0;
  std::string asked_by;      // the process's command line
  std::string command_line;  // of the command that it belongs to, if any

  std::string action;
  std::string subject;  // the path, host or command, for people
  std::string path;
  std::string target;
  std::vector<std::string> argv;

  std::string rule;
  std::string reason;
  bool whole_process = false;  // even an answer for once holds for the rest of this process's changes
  Impact impact;
  std::optional<Allowance> lasting;  // what an answer for always remembers; not escaped, and not decoded
};

enum class Scope : uint8_t { kOnce, kCommand, kRule, kTurn, kAlways };

constexpr const char* name_for(Scope scope) {
  constexpr const char* kNames[] = {"once", "command", "rule", "turn", "always"};
  return kNames[static_cast<size_t>(scope)];
}

struct Answer {
  Outcome outcome = Outcome::kRejected;  // or kApproved, or kExpired
  Scope scope = Scope::kOnce;
  std::optional<std::vector<std::string>> only;  // those of Impact::paths that are approved
  std::string note;
  std::string instead;
  std::string by;     // who decided
  std::string via;    // "berm approve", "approval.command" and so on
  std::string cause;  // a sentence on why there was no decision
  std::string id;     // of the request that was answered
};

// Why an answer does not fit a request, or "". A directory in `answer.only` gets its "/".
std::string check_answer(const Request& request, Answer& answer);

// A request for people: a headline, then indented lines with at most `most_paths` of the paths.
std::vector<std::string> request_lines(const Request& request, size_t most_paths);

}  // namespace berm
