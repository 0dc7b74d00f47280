#include "launcher/guards/agents/outbox.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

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
  if (!is_refusal(event.verdict) || event.message.empty()) return;
  // Python tries to cache what it imports, and does not mind failing.
  if (event.path.find("/__pycache__") != std::string::npos) return;
  const std::lock_guard lock(mutex_);
  // An agent keeps trying its telemetry host, which the model can do nothing about.
  if (event.command == 0 && event.action == Act::kConnect) {
    if (own_targets_.size() >= kMaxOwnTargets) own_targets_.clear();
    if (!own_targets_.insert(event.target).second) return;
  }
  // The watchdog refuses each program of a command for the same reason.
  if (event.command != 0 && event.action == Act::kExec && section_of(event.rule) == RuleSection::kWatchdog) {
    if (std::exchange(halted_command_, event.command) == event.command) return;
  }
  if (std::count(waiting_.begin(), waiting_.end(), event.message) != 0) return;
  waiting_.push_back(event.message);
  if (waiting_.size() > kMaxWaiting) {
    waiting_.pop_front();
    ++dropped_;
  }
}

std::string Outbox::take() {
  const std::lock_guard lock(mutex_);
  if (waiting_.empty()) return "";
  std::string text = "berm, which limits what this session may do, refused the following. It is not a fault.";
  for (const std::string& message : waiting_) text += "\n- " + mask_text(message);
  if (dropped_ > 0) text += "\n- and " + counted(dropped_, "earlier refusal") + ".";
  waiting_.clear();
  dropped_ = 0;
  return text;
}

}  // namespace berm
