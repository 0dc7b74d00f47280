#include "launcher/records/audit/command_spans.h"

#include "launcher/records/audit/event_text.h"

namespace berm {

size_t CommandSpans::add(const Event& event) {
  const auto [found, is_new] = by_number_.try_emplace(event.command, spans_.size());
  const size_t index = found->second;
  if (is_new) spans_.push_back({.number = event.command, .first_ns = event.time_ns});
  CommandSpan& span = spans_[index];
  span.last_ns = event.time_ns;
  if (event.command == 0) return index;

  if (is_new) by_number_.erase(0);
  const bool ends = event.action == Act::kCommand;
  if (!event.argv.empty() && (span.argv.empty() || ends)) span.argv = event.argv;
  if (ends) span.exit_code = exit_code_of(event);
  return index;
}

}  // namespace berm
