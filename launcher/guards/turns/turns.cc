#include "launcher/guards/turns/turns.h"

#include <nlohmann/json.hpp>

#include "launcher/base/events/secrets.h"
#include "policy/support/clock.h"
#include "policy/support/display.h"
#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// A prompt may hold anything, so only enough of it is kept to tell it from the others.
std::string headline(std::string_view prompt) {
  constexpr size_t kLongest = 200;
  prompt.remove_prefix(std::min(prompt.find_first_not_of(" \t\r\n"), prompt.size()));
  return clipped(escaped(mask_text(prompt.substr(0, prompt.find_first_of("\r\n")))), kLongest);
}

}  // namespace

void Turns::serve(ControlServer& control) {
  control.add(kTurnOp, ControlServer::Access::kAnywhere,
              [this](const nlohmann::json& request, const Peer& peer) {
                const std::string prompt = headline(request.value("prompt", ""));
                hook_heard_ = true;
                pauses_.now([&](bool still) { begin(prompt, peer.pid, still); });
                return nlohmann::json{{"turn", current()}, {"text", take_note()}};
              });
}

// An agent also takes Enter in its menus, so where a hook reports the prompts, the hook begins the turns. One
// that was wired but stays silent must not leave the person without a budget.
bool Turns::enter_begins_a_turn() const {
  if (hook_heard_) return false;
  if (!options_.prompt_hook) return began_at_ == 0 || began_at_ != events_.seq();
  const uint16_t epoch = ledger_.epoch();
  return ledger_.files.value(epoch) + ledger_.at_risk.value(epoch) + ledger_.deletes.value(epoch) > 0;
}

void Turns::on_enter() {
  entered_ = true;
  if (!enter_begins_a_turn()) return;
  pauses_.soon([this](bool still) {
    if (enter_begins_a_turn()) begin("", 0, still);
  });
}

void Turns::begin(const std::string& prompt, pid_t pid, bool still) {
  if (still) undo_.checkpoint();
  const bool by_person = entered_.exchange(false);
  const bool refilled = options_.refills && by_person;
  if (refilled) ledger_.begin_turn(unix_time_ns());
  Event event{.pid = pid,
              .program = "berm",
              .action = Act::kTurn,
              .message = prompt,
              .details = nlohmann::ordered_json{{"prompt", prompt}, {"refilled", refilled}}.dump()};
  events_.publish(event);
  began_at_ = event.seq;
  for (const auto& listener : listeners_) listener(by_person);
}

void Turns::end(Ending& ending) const {
  if (options_.prompt_hook && !hook_heard_ && began_at_ != 0)
    ending.summary.emplace_back(
        "the agent's prompt hook never reported, so Enter began the turns and they have no prompts");
}

std::string Turns::take_note() {
  try {
    return rewind_note(record_, noted_ns_.exchange(unix_time_ns()));
  } catch (const Error& error) {
    return std::string("The user may have rewound work with berm, which cannot say what: ") + error.what();
  }
}

Rewind Turns::rewind(std::optional<uint64_t> number, bool dry_run) {
  return berm::rewind(record_, list(), number, {.dry_run = dry_run},
                      [this](const UndoOptions& options) { return undo_.rewind(record_, options); });
}

}  // namespace berm
