#include "launcher/guards/agents/outbox.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "launcher/base/events/secrets.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t kMaxWaiting = 5;
constexpr size_t kMaxOwnTargets = 256;

}  // namespace

void Outbox::serve(ControlServer& control) {
  control.add(kTakeRefusalsOp, ControlServer::Access::kAnywhere, [this](const nlohmann::json&, const Peer&) {
    return nlohmann::json{{"text", take()}};
  });
}

void Outbox::observe(const Event& event) {
  const bool is_news = is_refusal(event.verdict) || event.action == Act::kRollback;
  if (!is_news && event.id.empty()) return;
  const std::lock_guard lock(mutex_);
  held_.erase(event.id);
  // What follows the reason is how a person answers.
  if (event.verdict == Outcome::kHeld && held_.size() < kMaxWaiting)
    held_[event.id] = event.message.substr(0, event.message.rfind(" Answer with "));
  if (!is_news || event.message.empty()) return;
  // Python tries to cache what it imports, and does not mind failing.
  if (event.path.find("/__pycache__") != std::string::npos) return;
  // An agent keeps trying its telemetry host, which the model can do nothing about.
  if (event.command == 0 && event.action == Act::kConnect) {
    if (own_targets_.size() >= kMaxOwnTargets) own_targets_.clear();
    if (!own_targets_.insert(event.target).second) return;
  }
  // The watchdog refuses each program of a command for the same reason.
  if (event.command != 0 && event.action == Act::kExec && section_of(event.rule) == RuleSection::kWatchdog) {
    if (std::exchange(halted_command_, event.command) == event.command) return;
  }
  // One refusal says why; the others would say that part of the command was done.
  if (event.action == Act::kRollback) {
    bool is_first = true;
    std::erase_if(waiting_, [&](const Item& item) {
      return item.command == event.command && item.of_budget && !std::exchange(is_first, false);
    });
  }
  add({event.message, event.command,
       event.action != Act::kRollback && section_of(event.rule) == RuleSection::kBudget});
}

void Outbox::add(Item item) {
  const auto is_same = [&item](const Item& other) { return other.message == item.message; };
  if (std::any_of(waiting_.begin(), waiting_.end(), is_same)) return;
  waiting_.push_back(std::move(item));
  if (waiting_.size() > kMaxWaiting) {
    waiting_.pop_front();
    ++dropped_;
  }
}

std::string Outbox::take() {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> lines;
  if (!waiting_.empty())
    lines.emplace_back(
        "berm, which limits what this session may do, refused the following. It is not a fault.");
  for (const Item& item : waiting_) lines.push_back("- " + mask_text(item.message));
  if (dropped_ > 0) lines.push_back("- and " + counted(dropped_, "earlier refusal") + ".");
  // An agent stops waiting for a silent command, and its model would take that for success or a hang.
  if (!held_.empty()) {
    lines.emplace_back(
        "berm is asking the user about the following, which has not happened yet. Wait for the command to "
        "end; "
        "do not start it again or work around it.");
  }
  for (const auto& [id, message] : held_) lines.push_back("- " + mask_text(message));
  waiting_.clear();
  held_.clear();
  dropped_ = 0;
  return join(lines, "\n");
}

}  // namespace berm
