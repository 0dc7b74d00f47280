#include "launcher/guards/watchdog/trip.h"

#include "policy/support/clock.h"
#include "policy/support/text.h"

namespace berm {

Refusal Trip::refusal(std::string advice) const {
  return {.error = EDQUOT,
          .rule = rule,
          .reason = name_for(rule) + (": " + seen + "."),
          .advice = std::move(advice)};
}

Refusal Trip::question(std::string advice) const {
  Refusal asking = refusal(std::move(advice));
  asking.ask = true;
  return asking;
}

std::string wait_text(uint64_t nanoseconds) {
  const uint64_t seconds = nanoseconds / kSecond + (nanoseconds % kSecond != 0 ? 1 : 0);
  if (seconds < 60) return counted(seconds, "second");
  const uint64_t minutes = (seconds + 59) / 60;
  return minutes < 120 ? counted(minutes, "minute") : counted((minutes + 59) / 60, "hour");
}

bool is_edit(const Action& action) {
  const FileKind kind = action.op == Op::kCreate ? action.makes : action.target.kind;
  if (action.op == Op::kMetadata || kind == FileKind::kDirectory) return false;
  return is_guarded(action.target) || (has_destination(action.op) && is_guarded(action.destination));
}

}  // namespace berm
