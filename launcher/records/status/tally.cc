#include "launcher/records/status/tally.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "launcher/records/audit/event_text.h"
#include "policy/support/display.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t kLongestSubject = 300;

}  // namespace

void Tally::observe(const Event& event) {
  const std::lock_guard lock(mutex_);
  events_ = event.seq;
  turn_ = event.turn;
  if (const auto undone = undone_by(event)) {
    files_.forget(*undone);
    any_change_ = any_change_ && (undone->to > 0 || undone->command.has_value());
  }
  spent_.add(event);
  if (is_routine_attempt(event)) return;
  if (probe_of(event) == Probe::kOptional) note(probes_, event);
  if (!is_denial(event.verdict)) return;
  ++(event.verdict == Outcome::kWouldDeny ? would_deny_ : refusals_);
  note(denials_, event);
  std::erase_if(probes_, [&](const Denial& probe) { return probe.message == event.message; });
}

void Tally::note(std::deque<Denial>& denials, const Event& event) const {
  Denial denial{.seq = event.seq,
                .time_ns = event.time_ns,
                .action = event.action,
                .subject = clipped(subject_of(event, workspace_), kLongestSubject),
                .verdict = event.verdict,
                .rule = event.rule,
                .error = event.error,
                .message = event.message,
                .advice = advice_of(event)};
  const auto earlier = std::find_if(denials.begin(), denials.end(), [&](const Denial& other) {
    return other.message == denial.message && other.subject == denial.subject &&
           other.verdict == denial.verdict;
  });
  if (earlier != denials.end()) {
    denial.count += earlier->count;
    denials.erase(earlier);
  }
  denials.push_back(std::move(denial));
  if (denials.size() <= kMaxDenials) return;
  // A flood of refusals by one rule must not wash away the only one by another.
  const auto spare = std::find_if(denials.begin(), denials.end(), [&](const Denial& one) {
    return std::count_if(denials.begin(), denials.end(),
                         [&](const Denial& other) { return other.rule == one.rule; }) > 1;
  });
  denials.erase(spare == denials.end() ? denials.begin() : spare);
}

void Tally::changed(const Action& action, uint64_t seq) {
  const std::lock_guard lock(mutex_);
  any_change_ = true;
  files_.add(action, seq);
}

void Tally::replay(const Event& event) {
  observe(event);
  const auto op = change_in(event);
  if (!op) return;
  const FileKind kind = event.directory ? FileKind::kDirectory : FileKind::kFile;
  const Match match{.path_class = *event.path_class};
  const bool replaces =
      *op == Op::kRename && nlohmann::json::parse(event.details, nullptr, false).contains("replaces");
  changed({.op = *op,
           .makes = kind,
           .target = {.path = event.path, .kind = kind, .match = match},
           .destination = {.path = event.target, .kind = replaces ? kind : FileKind::kAbsent, .match = match},
           .command = event.command},
          event.seq);
}

void Tally::fill(RunStatus& status, uint64_t after) const {
  const std::lock_guard lock(mutex_);
  status.files_touched = files_.count(after);
  std::vector<std::string_view> names = files_.names(after);
  const size_t listed = std::min(names.size(), kMaxListed);
  std::partial_sort(names.begin(), names.begin() + static_cast<ptrdiff_t>(listed), names.end());
  for (size_t i = 0; i < listed; ++i) status.affected_files.push_back(escaped(names[i]));
  for (const Denial& denial : denials_) {
    if (denial.seq > after) status.denied.push_back(denial);
  }
  status.probed.assign(probes_.begin(), probes_.end());
  status.events = events_;
  status.turn = turn_;
  status.refusals = refusals_;
  status.would_deny = would_deny_;
  status.spend = spent_;
}

bool Tally::any_change() const {
  const std::lock_guard lock(mutex_);
  return any_change_;
}

}  // namespace berm
