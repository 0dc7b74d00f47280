#include "launcher/gate/probes.h"

#include <algorithm>

namespace berm {

void PendingProbes::add(const Event& refusal) {
  constexpr size_t kMostPending = 64;
  const std::lock_guard lock(mutex_);
  std::erase_if(pending_, [&](const Event& earlier) {
    return earlier.command == refusal.command && earlier.message == refusal.message;
  });
  pending_.push_back(refusal);
  if (pending_.size() > kMostPending) pending_.pop_front();
}

std::vector<Event> PendingProbes::take(std::optional<uint64_t> command, bool failed) {
  constexpr size_t kMostTold = 3;
  constexpr size_t kMostRemembered = 1024;
  const auto is_meant = [&](const Event& event) { return !command || event.command == *command; };
  const std::lock_guard lock(mutex_);
  if (told_.size() >= kMostRemembered) told_.clear();
  std::vector<Event> news;
  for (auto event = pending_.rbegin(); failed && event != pending_.rend() && news.size() < kMostTold;
       ++event) {
    if (is_meant(*event) && told_.insert(event->message).second) news.insert(news.begin(), *event);
  }
  std::erase_if(pending_, is_meant);
  return news;
}

}  // namespace berm
