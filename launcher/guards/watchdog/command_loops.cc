#include "launcher/guards/watchdog/command_loops.h"

#include <algorithm>
#include <utility>

#include "policy/support/text.h"

namespace berm {
namespace {

// Past this, a rule forgets what it knew and starts again.
constexpr size_t kMaxRemembered = 4096;

}  // namespace

Trip RepeatedFailures::trip(const Attempt& attempt, const Streak& streak) {
  return {RuleKey::kRepeatedFailures, "`" + attempt.text + "` failed " + counted(streak.failures, "time") +
                                          " with exit code " + std::to_string(streak.exit_code) +
                                          ", and no file has changed since"};
}

std::optional<Refusal> RepeatedFailures::review(const Attempt& attempt, uint64_t now) const {
  const auto streak = streaks_.find(attempt.signature);
  if (streak == streaks_.end() || now >= streak->second.refused_until) return std::nullopt;
  return trip(attempt, streak->second)
      .refusal("Change a file or the command first. If it waits on something outside, try again in " +
               wait_text(streak->second.refused_until - now) + ".");
}

void RepeatedFailures::ended(const Attempt& attempt, int exit_code, uint64_t now) {
  if (exit_code == 0 || limits_.repeated_failures == kUnlimited) {
    streaks_.erase(attempt.signature);
    return;
  }
  if (streaks_.size() >= kMaxRemembered) streaks_.clear();
  Streak& streak = streaks_[attempt.signature];
  if (streak.exit_code != exit_code) streak = {.exit_code = exit_code};
  if (++streak.failures < limits_.repeated_failures) return;
  if (now >= streak.refused_until) trips_.push_back(trip(attempt, streak));
  streak.refused_until = later(now, limits_.cooldown_ns);
}

void RepeatedFailures::changed(uint64_t signature) {
  std::erase_if(streaks_, [signature](const auto& streak) { return streak.first != signature; });
}

std::optional<Refusal> TestFlips::review(const Action& action) {
  const std::string_view path = has_destination(action.op) ? action.destination.path : action.target.path;
  if (!is_edit(action) || !blocked_.contains(path)) return std::nullopt;
  if (const auto temp = new_files_.find(std::string(action.target.path)); temp != new_files_.end())
    temp->second = false;
  if (std::none_of(new_files_.begin(), new_files_.end(), [](const auto& file) { return file.second; })) {
    return trip_.refusal(
        "Those files are blocked until another file changes. The cause may lie elsewhere: look "
        "at the test, or at the code that uses this file.");
  }
  blocked_.clear();
  return std::nullopt;
}

void TestFlips::changed(const Action& action, uint64_t signature) {
  if (limit_ == kUnlimited || !is_edit(action)) return;
  const std::string source(action.target.path);
  const Target& file = has_destination(action.op) ? action.destination : action.target;
  if (action.op == Op::kRename || action.op == Op::kDelete) edits_.erase(source);
  if (action.op != Op::kDelete) {
    if (edits_.size() >= kMaxRemembered) edits_.clear();
    edits_[std::string(file.path)] = {++edit_count_, signature};
  }

  if (blocked_.empty() || signature == flipping_) return;
  if (action.op == Op::kRename && blocked_.contains(source)) {
    blocked_.emplace(file.path);
  } else if (action.op == Op::kCreate) {
    new_files_[source] = true;
  } else if (new_files_.contains(source) && !has_destination(action.op)) {
    if (action.op == Op::kDelete) new_files_.erase(source);
  } else if (!blocked_.contains(file.path)) {
    blocked_.clear();
  }
}

void TestFlips::ended(const Attempt& attempt, bool passed) {
  if (limit_ == kUnlimited) return;
  if (!passed) {
    if (const auto known = results_.find(attempt.signature); known != results_.end())
      known->second.failing = true;
    return;
  }
  if (results_.size() >= kMaxRemembered) results_.clear();
  Results& results = results_[attempt.signature];
  if (std::exchange(results.failing, false)) ++results.flips;
  if (results.flips > 0 && results.flips < limit_) return;

  std::set<std::string, std::less<>> edited;
  if (results.flips > 0) {
    for (const auto& [path, edit] : edits_) {
      if (edit.number > results.since && edit.signature != attempt.signature) edited.insert(path);
    }
  }
  if (!edited.empty()) {
    trip_ = {RuleKey::kTestFlips,
             "`" + attempt.text + "` went from passing to failing and back " +
                 counted(results.flips, "time") + ", with " + counted(edited.size(), "file") +
                 " edited between",
             edited.size() == 1 ? *edited.begin() : ""};
    trips_.push_back(trip_);
    flipping_ = attempt.signature;
    blocked_ = std::move(edited);
    new_files_.clear();
  }
  results = {.since = edit_count_};
}

std::optional<Refusal> RepeatedSequences::review(const Attempt& attempt, uint64_t step) {
  for (size_t length = 1; length <= kLongest; ++length) {
    const uint64_t repeats = echoes_[length] / length;
    if (repeats == 0 || repeats < limit_ || step != step_before(length)) continue;
    const std::string what =
        length == 1 ? "`" + attempt.text + "` has"
                    : "the same " + counted(length, "command") + ", from `" + attempt.text + "` on, have";
    const Trip trip{RuleKey::kRepeatedSequences, what + " run " + counted(repeats + 1, "time") + " in a row"};
    if (!std::exchange(tripped_, true)) trips_.push_back(trip);
    return trip.question("Try something else, or tell the user what you are waiting for.");
  }
  return std::nullopt;
}

void RepeatedSequences::add(uint64_t step) {
  for (size_t length = 1; length <= kLongest; ++length) {
    echoes_[length] = length <= count_ && step == step_before(length) ? echoes_[length] + 1 : 0;
  }
  steps_[count_++ % kLongest] = step;
  tripped_ = false;
}

void RepeatedSequences::start_over() {
  count_ = 0;
  echoes_ = {};
}

Trip Breaker::trip(RuleKey key) const {
  return {key, counted(failures_, "command") + " failed in a row, the last being " + last_};
}

std::optional<Refusal> Breaker::halt(uint64_t now) const {
  if (!open_ || now >= recovers_at_) return std::nullopt;
  return trip(RuleKey::kBreaker)
      .refusal("Changes and commands are halted for " + wait_text(recovers_at_ - now) +
               ", and then one command may try. Reads still work; think the problem over, "
               "or tell the user what is failing.");
}

std::optional<Refusal> Breaker::review(uint64_t now) const {
  if (trial_ == 0 || now >= trial_until_) return halt(now);
  return trip(RuleKey::kBreaker).refusal("One command is running as a trial; wait for it to end.");
}

std::optional<Refusal> Breaker::supervision() const {
  if (failures_ == 0 || failures_ < limits_.supervise_after) return std::nullopt;
  return trip(RuleKey::kSuperviseAfter)
      .question(
          "Each command and edit needs approval until a command succeeds. Tell the user what is failing.");
}

void Breaker::started(const Attempt& attempt, uint64_t now) {
  if (!open_) return;
  trial_ = attempt.number;
  trial_until_ = later(now, std::max(limits_.breaker_recovery_ns, limits_.cooldown_ns));
}

void Breaker::ended(const Attempt& attempt, std::optional<int> exit_code, uint64_t now) {
  if (open_ && attempt.number != trial_) return;
  trial_ = 0;
  if (!exit_code) return;
  if (*exit_code == 0) {
    failures_ = 0;
    open_ = false;
    return;
  }
  ++failures_;
  last_ = "`" + attempt.text + "` with exit code " + std::to_string(*exit_code);
  if (failures_ >= limits_.breaker_failures) {
    open_ = true;
    recovers_at_ = later(now, limits_.breaker_recovery_ns);
    trips_.push_back(trip(RuleKey::kBreaker));
  }
  if (failures_ == std::max<uint64_t>(limits_.supervise_after, 1))
    trips_.push_back(trip(RuleKey::kSuperviseAfter));
}

}  // namespace berm
