#include "launcher/records/audit/copy.h"

#include <atomic>
#include <chrono>
#include <climits>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "launcher/records/audit/event_json.h"
#include "launcher/records/audit/reader.h"
#include "policy/support/error.h"

namespace berm {
namespace {

constexpr std::chrono::seconds kRetry{1};
constexpr std::chrono::seconds kPatience{2};

}  // namespace

class AuditCopy::Feeder {
 public:
  Feeder(const RunRecord& run, std::unique_ptr<JsonLog> file) : run_(run), file_(std::move(file)) {}

  void work() {
    AuditReader reader(run_.directory);
    std::unique_lock lock(mutex);
    for (bool last = false; !last;) {
      if (failure) {
        changed.wait_for(lock, kRetry, [this] { return closing; });
      } else {
        changed.wait(lock, [this] { return has_more || closing; });
      }
      last = closing;
      has_more = false;
      lock.unlock();
      std::optional<std::string> problem;
      try {
        catch_up(reader);
      } catch (const Error& error) {
        problem = error.what();
      }
      lock.lock();
      failure = std::move(problem);
    }
    done = true;
    changed.notify_all();
  }

  std::mutex mutex;
  std::condition_variable changed;
  bool has_more = false;
  bool closing = false;
  bool done = false;
  std::optional<std::string> failure;
  std::atomic<uint64_t> written = 0;  // the number of an event
  std::atomic<bool> abandoned = false;

 private:
  // After a failure, the same call carries on.
  void catch_up(AuditReader& reader) {
    do {
      file_->flush();
      written = added_;
      // A pipe takes a write of up to PIPE_BUF whole, so no other writer's bytes fall inside a line.
      for (size_t size = 0; !abandoned;) {
        if (next_line_.empty()) {
          const std::optional<AuditEvent> event = reader.next();
          if (!event) break;
          next_line_ = event_json(*event, run_);
          next_seq_ = event->seq;
        }
        if (size > 0 && size + next_line_.size() >= PIPE_BUF) break;
        size += next_line_.size() + 1;
        file_->add(std::exchange(next_line_, {}));
        added_ = next_seq_;
      }
    } while (written != added_);
  }

  const RunRecord run_;
  const std::unique_ptr<JsonLog> file_;
  uint64_t added_ = 0;
  std::string next_line_;
  uint64_t next_seq_ = 0;
};

AuditCopy::AuditCopy(const RunRecord& run, std::unique_ptr<JsonLog> file)
    : feeder_(std::make_shared<Feeder>(run, std::move(file))) {}

void AuditCopy::start() {
  thread_ = std::thread([feeder = feeder_] { feeder->work(); });
}

void AuditCopy::announce() {
  const std::lock_guard lock(feeder_->mutex);
  feeder_->has_more = true;
  feeder_->changed.notify_all();
}

std::optional<std::string> AuditCopy::failure() const {
  const std::lock_guard lock(feeder_->mutex);
  return feeder_->failure;
}

std::optional<uint64_t> AuditCopy::close() {
  if (!thread_.joinable()) return std::nullopt;
  std::unique_lock lock(feeder_->mutex);
  feeder_->closing = true;
  feeder_->changed.notify_all();
  for (uint64_t before = feeder_->written;
       !feeder_->changed.wait_for(lock, kPatience, [this] { return feeder_->done; });) {
    if (std::exchange(before, feeder_->written.load()) != feeder_->written) continue;
    // The descriptor may be the user's stdout, which cannot be made non-blocking for berm alone.
    feeder_->abandoned = true;
    thread_.detach();
    return before;
  }
  lock.unlock();
  thread_.join();
  return std::nullopt;
}

}  // namespace berm
