#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "launcher/base/runs/runs.h"
#include "launcher/records/audit/reader.h"
#include "policy/support/fd.h"

namespace berm {

class AuditCopy;
class EventStream;

// Stores a run's events in batches on a thread of its own, which also opens and closes the database and
// serves the event stream. Thread-safe.
class AuditWriter {
 public:
  // `copy`, unless null, is told whenever more is stored.
  AuditWriter(const RunRecord& run, AuditCopy* copy);
  ~AuditWriter();

  void start();

  // Queues an event. If the queue is full it waits for room, unless storing has failed: only then is an
  // event dropped, which leaves a gap that `berm verify` reports.
  void add(const Event& event, uint64_t files_used, uint64_t deletes_used);

  // Why storing fails, if it does. It is tried again every second.
  std::optional<std::string> failure();
  uint64_t dropped();

  // Stores what is queued and seals the chain, unless events were dropped. Nothing may be added afterwards.
  void close();

 private:
  class Store;

  void work();
  void gather(EventStream* stream);
  void wait(int milliseconds, EventStream* stream);
  void set_failure(std::optional<std::string> failure);

  const RunRecord& run_;
  AuditCopy* const copy_;
  Fd wake_;
  std::thread thread_;
  std::atomic<bool> failing_ = false;

  std::mutex mutex_;
  std::condition_variable room_;
  std::vector<AuditEvent> queue_;
  size_t queued_bytes_ = 0;
  bool idle_ = false;     // the thread waits until it is woken
  bool hurried_ = false;  // it has been told that the queue is filling up
  bool closing_ = false;
  uint64_t dropped_ = 0;
  std::optional<std::string> failure_;
};

}  // namespace berm
