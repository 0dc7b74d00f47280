#include "launcher/records/audit/writer.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "launcher/base/printing/diagnostics.h"
#include "launcher/records/audit/copy.h"
#include "launcher/records/audit/format.h"
#include "launcher/records/audit/stream.h"
#include "policy/support/clock.h"
#include "policy/support/error.h"

namespace berm {
namespace {

constexpr size_t kMaxQueuedBytes = 4 << 20;
constexpr int kBatchMs = 25;  // and so about what kill -9 can take with it
constexpr int kRetryMs = 1000;

size_t size_of(const Event& event) {
  size_t size = sizeof(AuditEvent) + event.path.size() + event.target.size() + event.message.size() +
                event.details.size();
  for (const std::string& word : event.argv) size += sizeof(std::string) + word.size();
  return size;
}

}  // namespace

// Where batches go.
class AuditWriter::Store {
 public:
  explicit Store(const RunRecord& run) : run_(run), chain_(run.id) {}

  // All of the batch, or none.
  void write(const std::vector<AuditEvent>& batch, bool seal) {
    try {
      insert(batch, seal);
    } catch (const Error&) {
      insert_.reset();
      database_.reset();  // which rolls back
      throw;
    }
  }

 private:
  void insert(const std::vector<AuditEvent>& batch, bool seal) {
    if (!insert_) {
      database_ = create_audit(run_.directory);
      insert_.emplace(*database_, "INSERT INTO events VALUES(?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)");
    }
    if (batch.empty() && !seal) return;
    Chain chain = chain_;
    database_->execute("BEGIN IMMEDIATE");
    for (const AuditEvent& event : batch) {
      const Row row = Row::of(event);
      chain.add(row);
      row.bind(*insert_);
      insert_->bind_blob(Row::kHashColumn, chain.head());
      insert_->step();
    }
    if (seal) {
      chain.close();
      Statement insert_seal(*database_, "INSERT INTO seal VALUES(?)");
      insert_seal.bind_blob(0, chain.head());
      insert_seal.step();
    }
    database_->execute("COMMIT");
    chain_ = chain;
  }

  const RunRecord& run_;
  Chain chain_;
  std::unique_ptr<Database> database_;
  std::optional<Statement> insert_;
};

AuditWriter::AuditWriter(const RunRecord& run, AuditCopy* copy)
    : run_(run), copy_(copy), wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!wake_) throw_errno("cannot start the audit");
}

AuditWriter::~AuditWriter() {
  try {
    close();
  } catch (const std::exception& failure) {
    log_error(failure.what());
  }
}

void AuditWriter::start() {
  thread_ = std::thread([this] { work(); });
}

void AuditWriter::add(const Event& event, uint64_t files_used, uint64_t deletes_used) {
  std::unique_lock lock(mutex_);
  room_.wait(lock, [&] { return queued_bytes_ < kMaxQueuedBytes || failure_; });
  if (queued_bytes_ >= kMaxQueuedBytes) {
    ++dropped_;
    return;
  }
  queue_.push_back({event, files_used, deletes_used});
  queued_bytes_ += size_of(event);
  const bool hurry = queued_bytes_ >= kMaxQueuedBytes / 4 && !std::exchange(hurried_, true);
  if (std::exchange(idle_, false) || hurry) eventfd_write(wake_.get(), 1);
}

std::optional<std::string> AuditWriter::failure() {
  if (!failing_) return std::nullopt;
  const std::lock_guard lock(mutex_);
  return failure_;
}

uint64_t AuditWriter::dropped() {
  const std::lock_guard lock(mutex_);
  return dropped_;
}

void AuditWriter::set_failure(std::optional<std::string> failure) {
  const std::lock_guard lock(mutex_);
  failing_ = failure.has_value();
  failure_ = std::move(failure);
  room_.notify_all();
}

void AuditWriter::close() {
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(closing_, true)) return;
  }
  eventfd_write(wake_.get(), 1);
  if (thread_.joinable()) {
    thread_.join();
  } else {
    work();
  }
}

// Until the time is up or the thread is woken. A negative time has no end.
void AuditWriter::wait(int milliseconds, EventStream* stream) {
  const uint64_t start = monotonic_ns();
  for (int left = milliseconds; milliseconds < 0 || left > 0;) {
    pollfd watched[] = {{.fd = wake_.get(), .events = POLLIN},
                        {.fd = stream != nullptr ? stream->listener() : -1, .events = POLLIN}};
    poll(watched, 2, left);
    if (stream != nullptr && watched[1].revents != 0) stream->accept();
    if (eventfd_t count = 0; eventfd_read(wake_.get(), &count) == 0) return;
    if (milliseconds >= 0) left = milliseconds - static_cast<int>((monotonic_ns() - start) / kMillisecond);
  }
}

// Waits for an event, and then a little for more.
void AuditWriter::gather(EventStream* stream) {
  std::unique_lock lock(mutex_);
  while (queue_.empty() && !closing_ && !failure_) {
    idle_ = true;
    lock.unlock();
    wait(-1, stream);
    lock.lock();
  }
  if (closing_ || (hurried_ && !failure_)) return;
  const int milliseconds = failure_ ? kRetryMs : kBatchMs;
  lock.unlock();
  wait(milliseconds, stream);
}

void AuditWriter::work() {
  std::optional<Store> store;
  std::unique_ptr<EventStream> stream;
  try {
    stream = std::make_unique<EventStream>(run_);
  } catch (const Error& error) {
    log_warning(std::string(error.what()) + "; this run has no event stream");
  }
  std::vector<AuditEvent> batch;
  for (bool last = false; !last;) {
    std::unique_lock lock(mutex_);
    last = closing_;
    if (!last && !failure_) {
      batch.swap(queue_);
      queued_bytes_ = 0;
      hurried_ = false;
      room_.notify_all();
    }
    lock.unlock();

    try {
      if (!store) store.emplace(run_);
      if (last) batch.insert(batch.end(), queue_.begin(), queue_.end());
      store->write(batch, last && dropped_ == 0);
      batch.clear();
      if (failing_) set_failure(std::nullopt);
    } catch (const Error& error) {
      set_failure(error.what());
    }
    if (stream) stream->announce();
    if (copy_ != nullptr) copy_->announce();
    if (!last) gather(stream.get());
  }
}

}  // namespace berm
