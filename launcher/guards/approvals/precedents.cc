#include "launcher/guards/approvals/precedents.h"

#include <algorithm>

#include "policy/commands/reading.h"
#include "policy/support/clock.h"

namespace berm {
namespace {

// /bin/git and /usr/bin/git are two tries of a refused command, but one program to approve.
const std::string& file_of(const Exec& exec, const Answer& answer) {
  return answer.outcome == Outcome::kApproved ? exec.real_path : exec.path;
}

}  // namespace

void Precedents::set(Exec& exec, const std::string& rule, const Answer& answer) {
  if (!exec.complete) return;
  const std::lock_guard lock(mutex_);
  by_number_[++made_] = {exec.caller.process->id,
                         monotonic_ns() + 30 * kSecond,
                         rule,
                         exec.argv,
                         {file_of(exec, answer)},
                         answer};
  std::erase_if(exec.approvals, [this](uint64_t number) { return !by_number_.contains(number); });
  if (answer.outcome == Outcome::kApproved) exec.approvals.push_back(made_);
}

std::optional<Answer> Precedents::follow(const Exec& exec, const std::string& rule) {
  const std::lock_guard lock(mutex_);
  std::erase_if(by_number_, [](const auto& each) { return monotonic_ns() > each.second.until; });
  for (auto& [number, precedent] : by_number_) {
    const bool binds = precedent.answer.outcome == Outcome::kApproved
                           ? std::count(exec.approvals.begin(), exec.approvals.end(), number) != 0
                           : precedent.process == exec.caller.process->id;
    if (!binds || precedent.rule != rule || !exec.complete || !continues_command(exec.argv, precedent.argv))
      continue;
    if (precedent.files.insert(file_of(exec, precedent.answer)).second) return precedent.answer;
    precedent.until = 0;
    break;
  }
  return std::nullopt;
}

}  // namespace berm
