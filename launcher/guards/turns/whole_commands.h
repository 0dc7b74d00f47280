#pragma once

#include <map>
#include <mutex>
#include <set>

#include "launcher/base/processes/process_table.h"
#include "launcher/gate/ending.h"
#include "launcher/guards/turns/live_undo.h"

namespace berm {

// budget.whole_commands: takes back a command that a budget refused, as it ends and before the run's next
// exec or change is served. Thread-safe.
class WholeCommands : public Guard {
 public:
  struct Options {
    bool program_is_a_command = false;  // and no agent, which outlives its refusals
    bool prints = false;                // a line on berm's stderr for each
  };

  WholeCommands(const RunRecord& record, LiveUndo& undo, Pauses& pauses, ProcessTable& processes,
                EventBus& events, Options options)
      : record_(record),
        undo_(undo),
        pauses_(pauses),
        processes_(processes),
        events_(events),
        options_(options) {}

  std::string refused(const Event& event) override;
  void command_ended(const CommandEnd& end);
  // The commands that are still going have outlived their turn, and are left as they are.
  void turn_began();
  // Takes the whole run back if a budget refused the program itself. Every process must be gone.
  void end(Ending& ending);

 private:
  Event roll_back(std::optional<uint64_t> command, const std::vector<std::string>& argv, bool still);

  const RunRecord& record_;
  LiveUndo& undo_;
  Pauses& pauses_;
  ProcessTable& processes_;
  EventBus& events_;
  const Options options_;

  std::mutex mutex_;
  std::set<uint64_t> refused_;  // 0 is the program
  uint64_t first_of_turn_ = 0;
};

}  // namespace berm
