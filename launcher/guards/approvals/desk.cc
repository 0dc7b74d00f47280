#include "launcher/guards/approvals/desk.h"

#include <algorithm>

#include "launcher/records/audit/event_text.h"
#include "policy/support/clock.h"
#include "policy/support/error.h"

namespace berm {
namespace {

constexpr int kMissesBeforeGivingUp = 3;
constexpr size_t kMostHeld = 100;
constexpr uint64_t kForever = UINT64_MAX;
constexpr const char* kAnyChange = "";

uint64_t later(uint64_t time, uint64_t span) { return time + std::min(span, kForever - time); }

Answer no_decision(std::string cause) { return {.outcome = Outcome::kExpired, .cause = std::move(cause)}; }

}  // namespace

std::optional<Answer> Desk::find_standing(const Asker& asker) const {
  // The narrowest first, so that a wide approval does not undo a rejection.
  std::vector<Key> keys = {{asker.rule, 0, asker.process}};
  if (asker.is_change) keys.emplace_back(kAnyChange, 0, asker.process);
  if (asker.command != 0) keys.emplace_back(asker.rule, asker.command, 0);
  keys.emplace_back(asker.rule, 0, 0);
  for (const Key& key : keys) {
    const auto found = standing_.find(key);
    if (found == standing_.end() || monotonic_ns() >= found->second.until) continue;
    if (found->second.answer.scope != Scope::kTurn || found->second.turn == asker.turn)
      return found->second.answer;
  }
  return std::nullopt;
}

std::optional<Answer> Desk::standing(const Asker& asker) {
  const std::lock_guard lock(mutex_);
  if (auto answer = find_standing(asker)) return answer;
  if (missed_ >= kMissesBeforeGivingUp) return no_decision("Nobody is answering requests.");
  if (held_.size() >= kMostHeld) return no_decision("Too many requests are waiting already.");
  return std::nullopt;
}

void Desk::settle(Held& held, Answer answer) {
  const Asker& asker = *held.asker;
  answer.id = held.request->id;
  const Key process{asker.reach == Asker::Reach::kAnyChange ? kAnyChange : asker.rule, 0, asker.process};
  if (answer.scope == Scope::kRule || answer.scope == Scope::kTurn)
    standing_[{asker.rule, 0, 0}] = {answer, kForever, asker.turn};
  if (answer.scope == Scope::kCommand && asker.command != 0) {
    standing_[{asker.rule, asker.command, 0}] = {answer, kForever};
  }
  if (asker.reach != Asker::Reach::kAction || (answer.scope == Scope::kCommand && asker.command == 0)) {
    standing_[process] = {answer, kForever, asker.turn};
  } else if (answer.outcome == Outcome::kExpired && asker.is_change) {
    // A loop over many files would otherwise wait out the time for each.
    standing_[process] = {answer, monotonic_ns() + 2 * kSecond};
  }
  held.answer = std::move(answer);
  answered_.notify_all();
}

void Desk::expire(Held& held) {
  if (!held.seen) ++missed_;
  settle(held,
         no_decision(held.deadline == held.full_deadline
                         ? "Nobody approved it within approval.timeout (" + rough_duration(timeout_ns_) + ")."
                         : "Nobody is there to approve it."));
}

std::optional<Answer> Desk::hold(Request& request, const Asker& asker, const std::function<bool()>& poll) {
  std::unique_lock lock(mutex_);
  // A request that a signal interrupted comes back with the time that it was first made.
  if (request.time_ns == 0) request.time_ns = unix_time_ns();
  const uint64_t now = monotonic_ns();
  const uint64_t start = now - std::min(now, unix_time_ns() - std::min(unix_time_ns(), request.time_ns));
  const uint64_t patience = attended_ ? timeout_ns_ : std::min(timeout_ns_, kGraceNs);
  request.expires_ns = later(request.time_ns, timeout_ns_);
  const auto held =
      held_.insert(held_.end(), {&request, &asker, later(start, patience), later(start, timeout_ns_)});
  while (!held->answer) {
    lock.unlock();
    const bool waits = poll();
    lock.lock();
    if (held->answer || !waits) break;
    if (auto answer = find_standing(asker); answer && answer->outcome != Outcome::kExpired) {
      held->answer = std::move(answer);
    } else if (monotonic_ns() >= held->deadline) {
      expire(*held);
    } else {
      answered_.wait_for(lock, std::chrono::milliseconds(20));
    }
  }
  std::optional<Answer> answer = std::move(held->answer);
  held_.erase(held);
  return answer;
}

std::vector<Request> Desk::look() {
  const std::lock_guard lock(mutex_);
  missed_ = 0;
  std::vector<Request> requests;
  for (Held& held : held_) {
    if (held.answer) continue;
    held.seen = true;
    held.deadline = held.full_deadline;
    requests.push_back(*held.request);
  }
  return requests;
}

bool Desk::decide(const std::string& id, Answer answer) {
  const std::lock_guard lock(mutex_);
  for (Held& held : held_) {
    if (held.request->id != id || held.answer || monotonic_ns() >= held.deadline) continue;
    if (const std::string problem = check_answer(*held.request, answer); !problem.empty())
      throw Error(problem);
    if (const auto& lasting = held.request->lasting; lasting && answer.scope == Scope::kAlways)
      remember_(*lasting);
    missed_ = 0;
    settle(held, std::move(answer));
    return true;
  }
  return false;
}

}  // namespace berm
