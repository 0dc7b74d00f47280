#include "launcher/records/audit/reader.h"

#include "launcher/records/audit/format.h"

namespace berm {

AuditReader::AuditReader(std::string run_directory, uint64_t after)
    : directory_(std::move(run_directory)), fetched_(after) {}

AuditReader::~AuditReader() = default;

std::optional<AuditEvent> AuditReader::next() {
  if (ready_.empty()) fetch();
  if (ready_.empty()) return std::nullopt;
  AuditEvent event = std::move(ready_.front());
  ready_.pop_front();
  return event;
}

// In short transactions: one left open behind a pager would make a live run's write-ahead log grow for ever.
void AuditReader::fetch() {
  if (!database_) database_ = open_audit(directory_);
  if (!database_) return;
  if (!turn_) {
    Statement count(*database_, "SELECT count(*) FROM events WHERE seq <= ? AND action = 'turn'");
    count.bind_number(0, fetched_);
    turn_ = count.step() ? count.number(0) : 0;
  }
  Statement select(*database_, "SELECT * FROM events WHERE seq > ? ORDER BY seq LIMIT 256");
  select.bind_number(0, fetched_);
  while (select.step()) {
    AuditEvent& event = ready_.emplace_back(Row::read(select).event());
    event.turn = event.action == Act::kTurn ? ++*turn_ : *turn_;
    fetched_ = event.seq;
  }
}

}  // namespace berm
