#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "launcher/base/runs/runs.h"
#include "launcher/records/audit/json_log.h"

namespace berm {

// Feeds `audit.file` from the database, on a thread of its own, so that a pipe whose reader pauses holds up
// nothing else. Thread-safe.
class AuditCopy {
 public:
  AuditCopy(const RunRecord& run, std::unique_ptr<JsonLog> file);
  ~AuditCopy() { close(); }

  void start();
  // The database has more.
  void announce();

  // Why writing fails, if it does. It is tried again every second.
  std::optional<std::string> failure() const;

  // After the last event is stored. Waits for as long as the file goes on taking lines. If it had to give up,
  // returns the number of the last event that the file is sure to have.
  std::optional<uint64_t> close();

 private:
  class Feeder;

  std::shared_ptr<Feeder> feeder_;  // shared with the thread, which close() may leave behind in a write
  std::thread thread_;
};

}  // namespace berm
