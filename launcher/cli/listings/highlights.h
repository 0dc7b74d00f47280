#pragma once

// What a person wants to read of an attended run: its turns, the model's commands, the changes to their
// files, the hosts that were reached, and whatever was refused or asked. The rest is the agent's
// housekeeping.

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "launcher/base/printing/lines.h"
#include "launcher/base/runs/runs.h"
#include "launcher/records/audit/reader.h"

namespace berm {

// Whether a command with these arguments was asked for, by the model or by a person at a shell, as opposed to
// started by the agent for its own ends. `turn` is the one in which it began.
bool was_asked_for(const std::string& agent, const std::vector<std::string>& argv, uint64_t turn);

// Whether the event changed a file of the user's, as opposed to one of git's or a cache.
bool changes_users_file(const Event& event, const std::string& workspace);

class Highlights {
 public:
  Highlights(const RunRecord& run, bool colour)
      : agent_(run.agent), workspace_(run.workspace), colour_(colour) {}

  // Events come in order.
  void add(const AuditEvent& event);

  // The lines that are ready. Changes wait for those that may fold into them, unless they are older than
  // `settled_ns`, a time since 1970.
  std::vector<Line> take(uint64_t settled_ns);
  // That time for a run that is still going.
  static uint64_t settled_by_now();

  uint64_t events() const { return events_; }
  uint64_t folded() const { return events_ - shown_; }

 private:
  struct Command {
    Event start;
    bool introduced = false;
  };

  void note_command(const Event& event);
  void note_change(const Event& event);
  void note_refusal(const Event& event);
  void introduce(uint64_t command);
  void show(const Event& event);
  void flush();

  const std::string agent_;
  const std::string workspace_;
  const bool colour_;

  std::vector<Line> ready_;
  std::map<uint64_t, Command> commands_;  // that have not ended
  std::unordered_set<std::string> hosts_;
  uint64_t events_ = 0;
  uint64_t shown_ = 0;
  uint64_t budget_used_ = 0;

  // What has happened since the last line of another kind.
  struct Batch {
    std::map<uint64_t, Event> lines;                    // by number
    std::unordered_map<std::string, uint64_t> by_path;  // the number of each path's first change
    std::map<RuleKey, uint64_t> refusals;
    uint64_t more_refusals = 0;
    uint64_t last_ns = 0;
  } batch_;
};

}  // namespace berm
