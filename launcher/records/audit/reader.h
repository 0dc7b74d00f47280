#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "launcher/base/events/event.h"

namespace berm {

class Database;

// An event as the audit keeps it: with secrets masked, and with what the ledger held just after it.
struct AuditEvent : Event {
  uint64_t files_used = 0;
  uint64_t deletes_used = 0;
};

// Reads a run's audit in order, from outside the run:
//
//   AuditReader reader(run.directory);
//   while (const auto event = reader.next()) …
//
// A live run's events arrive within about 50 ms. Throws Error if the audit is damaged or of a newer version.
class AuditReader {
 public:
  // Starts with the event after number `after`.
  explicit AuditReader(std::string run_directory, uint64_t after = 0);
  ~AuditReader();

  // Nothing once all that is stored so far has been read. For a live run, ask again later.
  std::optional<AuditEvent> next();

 private:
  void fetch();

  std::string directory_;
  uint64_t fetched_;
  std::optional<uint64_t> turn_;  // of that event; it is not stored, but counted
  std::unique_ptr<Database> database_;
  std::deque<AuditEvent> ready_;
};

}  // namespace berm
