#include "launcher/cli/report/digest.h"

#include <algorithm>

#include "launcher/cli/listings/highlights.h"
#include "launcher/records/audit/event_text.h"
#include "policy/support/display.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t kLongestSubject = 300;
constexpr size_t kLinesInASpan = 25;
constexpr size_t kLinesInAll = 8000;

// Null if the table is full.
RunDigest::Entry* enter(RunDigest::Table& table, const std::string& key, RunDigest::Entry entry) {
  if (const auto known = table.index.find(key); known != table.index.end())
    return &table.entries[known->second];
  if (table.entries.size() == RunDigest::kMaxRows) {
    ++table.left_out;
    return nullptr;
  }
  table.index.emplace(key, table.entries.size());
  return &table.entries.emplace_back(std::move(entry));
}

void note_use(RunDigest::Slice::Use& use, uint64_t value) { use = {std::max(use.peak, value), value}; }

}  // namespace

RunDigest::RunDigest(std::string run_workspace, uint64_t run_start_ns, uint64_t run_end_ns)
    : workspace(std::move(run_workspace)),
      start_ns(run_start_ns),
      end_ns(std::max(run_end_ns, run_start_ns + 1)),
      slices(kSlices) {}

double RunDigest::position(uint64_t time_ns) const {
  return static_cast<double>(std::clamp(time_ns, start_ns, end_ns) - start_ns) /
         static_cast<double>(end_ns - start_ns);
}

void RunDigest::add(const AuditEvent& event) {
  ++events;
  const bool refused = is_denial(event.verdict) && !is_routine_attempt(event);
  const auto subject = [&] { return clipped(subject_of(event, workspace), kLongestSubject); };

  const size_t span = spans.add(event);
  activities.resize(spans.all().size());
  if (event.action != Act::kCommand) {
    Activity& activity = activities[span];
    if (++activity.events == 1) activity.turn = event.turn;
    if (changes_users_file(event, workspace)) ++activity.users_changes;
    if (change_in(event)) ++activity.changes;
    if (refused) ++activity.refusals;
    if (activity.lines.size() < kLinesInASpan && lines_kept < kLinesInAll) {
      activity.lines.push_back({event.seq, event.verdict, name_for(event.action), subject()});
      ++lines_kept;
    }
  }

  Slice& slice = slices[std::min(kSlices - 1, static_cast<size_t>(position(event.time_ns) * kSlices))];
  slice.seen = true;
  slice.refused |= refused && section_of(event.rule) == RuleSection::kBudget;
  note_use(slice.files, event.files_used);
  note_use(slice.deletes, event.deletes_used);

  const bool went_ahead = event.verdict == Outcome::kAllowed || event.verdict == Outcome::kDelayed;
  if (event.action == Act::kConnect && (went_ahead || refused)) {
    const std::string target = subject();
    if (hosts.size() < kMaxRows || hosts.contains(target)) {
      ++(refused ? hosts[target].refused : hosts[target].allowed);
    } else {
      ++connects_left_out;
    }
  }

  const auto entry = [&](const std::string& text, uint64_t count) {
    return Entry{event.time_ns, event.verdict, name_for(event.rule), text, count};
  };
  if (refused) {
    if (Entry* folded = enter(refusals, event.message, entry(event.message, 0))) ++folded->count;
  }
  if (event.action == Act::kGrant || event.action == Act::kStop) {
    enter(approvals, name_for(event.action) + std::to_string(event.seq), entry(event.message, 1));
  } else if (event.verdict == Outcome::kHeld) {
    enter(approvals, event.id, entry(name_for(event.action) + (" " + subject()), 1));
  } else if (const auto held = approvals.index.find(event.id); held != approvals.index.end()) {
    approvals.entries[held->second].verdict = event.verdict;
  }
}

}  // namespace berm
