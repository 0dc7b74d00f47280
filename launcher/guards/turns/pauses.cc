#include "launcher/guards/turns/pauses.h"

#include "launcher/base/printing/diagnostics.h"
#include "policy/support/clock.h"

namespace berm {

void Pauses::perform(Turnstile::Closure& closure, const Job& job) {
  constexpr uint64_t kPatience = 20 * kSecond;  // the journal may be copying a large file
  const std::lock_guard lock(job_mutex_);
  job(closure.drain(kPatience));
}

void Pauses::now(const Job& job) {
  Turnstile::Closure closure(turnstile_);
  perform(closure, job);
}

void Pauses::start() {
  thread_ = std::thread([this] { work(); });
}

void Pauses::soon(Job job) {
  const std::lock_guard lock(mutex_);
  waiting_.push_back({std::make_unique<Turnstile::Closure>(turnstile_), std::move(job)});
  wake_.notify_one();
}

void Pauses::work() {
  for (;;) {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [this] { return stopping_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    const Waiting next = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    try {
      perform(*next.closure, next.job);
    } catch (const std::exception& failure) {
      log_error(failure.what());
    }
  }
}

void Pauses::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    wake_.notify_one();
  }
  if (thread_.joinable()) thread_.join();
}

}  // namespace berm
