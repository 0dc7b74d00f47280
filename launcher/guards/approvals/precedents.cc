#include "launcher/guards/approvals/precedents.h"

#include <algorithm>

#include "launcher/guards/commands/programs.h"
#include "policy/commands/runners.h"
#include "policy/support/clock.h"

namespace berm {
namespace {

// /bin/git and /usr/bin/git are two tries of a refused command, but one program to approve.
// node may come twice: for npx, and for what npx runs.
std::vector<std::string> step_of(const Exec& exec, const Answer& answer) {
  if (answer.outcome != Outcome::kApproved) return {exec.path};
  std::vector<std::string> step = exec.argv;
  step.push_back(exec.real_path);
  return step;
}

std::vector<std::string> innermost_words(const Exec& exec) {
  const std::vector<InnerCommand> inner = inner_commands(invocation_of(exec));
  if (inner.empty()) return exec.argv;
  const std::span<const std::string> words = readings_of(inner.back().invocation()).back().argv;
  return {words.begin(), words.end()};
}

}  // namespace

void Precedents::set(Exec& exec, const std::string& rule, const Answer& answer) {
  if (!exec.complete) return;
  const std::vector<std::string> words = innermost_words(exec);
  // A runner may have to download the program first.
  const bool waits = answer.outcome == Outcome::kApproved && words != exec.argv;
  const std::lock_guard lock(mutex_);
  by_number_[++made_] = {exec.caller.process->id,
                         monotonic_ns() + (waits ? 600 : 30) * kSecond,
                         rule,
                         words,
                         {step_of(exec, answer)},
                         answer};
  std::erase_if(exec.approvals, [this](uint64_t number) { return !by_number_.contains(number); });
  if (answer.outcome == Outcome::kApproved) exec.approvals.push_back(made_);
}

std::optional<Answer> Precedents::follow(const Exec& exec, const std::string& rule) {
  const std::vector<std::string> words = innermost_words(exec);
  const std::lock_guard lock(mutex_);
  std::erase_if(by_number_, [](const auto& each) { return monotonic_ns() > each.second.until; });
  for (auto& [number, precedent] : by_number_) {
    const bool binds = precedent.answer.outcome == Outcome::kApproved
                           ? std::count(exec.approvals.begin(), exec.approvals.end(), number) != 0
                           : precedent.process == exec.caller.process->id;
    if (!binds || precedent.rule != rule || !exec.complete || !continues_command(words, precedent.argv))
      continue;
    if (precedent.steps.insert(step_of(exec, precedent.answer)).second) return precedent.answer;
    precedent.until = 0;
    break;
  }
  return std::nullopt;
}

}  // namespace berm
