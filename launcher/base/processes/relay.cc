#include "launcher/base/processes/relay.h"

#include <system_error>

namespace berm {
namespace {

thread_local Relay* leading = nullptr;

}  // namespace

Relay::Relay(std::function<bool()> serve_one) : serve_one_(std::move(serve_one)) {
  const std::lock_guard lock(mutex_);
  threads_.emplace_back([this] { work(); });
  ++idle_;
}

Relay::~Relay() {
  {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return ended_; });
  }
  for (std::thread& thread : threads_) thread.join();
}

void Relay::about_to_block() {
  if (leading != nullptr) leading->pass_on();
}

void Relay::pass_on() {
  const std::lock_guard lock(mutex_);
  if (idle_ == 0) {
    try {
      threads_.emplace_back([this] { work(); });
    } catch (const std::system_error&) {
      return;  // no thread to be had: the others wait for this call
    }
    ++idle_;
  }
  leading = nullptr;
  led_ = false;
  changed_.notify_all();
}

void Relay::work() {
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [this] { return ended_ || !led_; });
    if (ended_) return;
    led_ = true;
    --idle_;
    leading = this;
    lock.unlock();
    bool more = true;
    while (more && leading == this) more = serve_one_();
    lock.lock();
    ++idle_;
    if (!more) {
      ended_ = true;
      changed_.notify_all();
    }
  }
}

}  // namespace berm
