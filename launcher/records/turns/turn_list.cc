#include "launcher/records/turns/turn_list.h"

#include <algorithm>
#include <map>
#include <thread>

#include "launcher/records/audit/event_text.h"
#include "launcher/records/audit/reader.h"
#include "launcher/records/status/query.h"
#include "launcher/records/status/tally.h"
#include "policy/support/clock.h"
#include "policy/support/columns.h"
#include "policy/support/error.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

struct EventRange {
  uint64_t first = 0;
  uint64_t last = 0;
};

// The undos of the run that stand, newest first: those not undone in turn, or undone an even number of times.
std::vector<RunRecord> standing_undos(const RunRecord& run) {
  std::vector<RunRecord> undos;
  std::map<std::string, bool> is_undone;
  for (RunRecord& record : list_runs(Damaged::kInclude)) {
    if (record.undoes.empty() || is_undone[record.id]) continue;
    if (record.undoes == run.id) {
      undos.push_back(std::move(record));
    } else {
      is_undone[record.undoes] = true;
    }
  }
  return undos;
}

// Each undo puts the tree as it was at an earlier moment, at which only the undos before that moment count.
std::vector<EventRange> events_taken_back(const RunRecord& run) {
  std::vector<EventRange> ranges;
  for (const RunRecord& undo : standing_undos(run)) {
    if (undo.exit_code != 0 || !undo.scope.all_paths || undo.scope.command) continue;
    const uint64_t made_after = undo.scope.standstill ? undo.scope.standstill->last_seq : UINT64_MAX;
    if (ranges.empty() || made_after < ranges.back().first) ranges.push_back({undo.scope.to, made_after});
  }
  return ranges;
}

// Of git's directory, only what moves a branch says that work was done.
bool is_bookkeeping(std::string_view path) {
  const size_t git = path.find("/.git/");
  if (git == std::string_view::npos) return false;
  const std::string_view inside = path.substr(git);
  return inside.ends_with(".lock") || (inside.find("/refs/") == std::string_view::npos &&
                                       inside.find("/reftable/") == std::string_view::npos &&
                                       name_of(inside) != "HEAD" && name_of(inside) != "config");
}

// Reads one turn's events.
class TurnReader {
 public:
  TurnReader(Turn turn, const RunRecord& run) : turn_(std::move(turn)), run_(run), tally_(run.workspace) {}

  // `costs` says that a budget went up with the event.
  void add(const Event& event, bool costs) {
    if (event.action == Act::kRewind) return;  // a turn that was rewound still shows what it did
    tally_.replay(event);
    if (event.action == Act::kExec && event.command != 0 && turn_.command.empty())
      turn_.command = subject_of(event, run_.workspace);
    if (const auto undone = undone_by(event)) {
      std::erase_if(changes_,
                    [&](const auto& each) { return undone->covers(each.second.first, each.first); });
    }
    if (!change_in(event) || !(costs || is_the_users(event))) return;
    changes_.try_emplace(event.command, EventRange{event.seq}).first->second.last = event.seq;
  }

  Turn finish(uint64_t until, const std::vector<EventRange>& taken_back) {
    const auto is_back = [&](uint64_t seq) {
      return std::any_of(taken_back.begin(), taken_back.end(),
                         [seq](const EventRange& range) { return seq >= range.first && seq <= range.last; });
    };
    RunStatus status;
    tally_.fill(status);
    turn_.until = until;
    turn_.files = status.files_touched;
    turn_.refusals = status.refusals;
    turn_.spend = status.spend;
    turn_.changed = !changes_.empty();
    turn_.taken_back = turn_.changed && std::all_of(changes_.begin(), changes_.end(), [&](const auto& each) {
                         return is_back(each.second.first) && is_back(each.second.last);
                       });
    return std::move(turn_);
  }

 private:
  bool is_the_users(const Event& event) const {
    const std::string& path = event.target.empty() ? event.path : event.target;
    return (event.path_class == PathClass::kGuarded || is_within(path, run_.workspace)) &&
           !is_bookkeeping(path);
  }

  Turn turn_;
  const RunRecord& run_;
  Tally tally_;
  std::map<uint64_t, EventRange> changes_;  // by command
};

}  // namespace

std::vector<Turn> read_turns(const RunRecord& run, uint64_t up_to) {
  const std::vector<EventRange> taken_back = events_taken_back(run);
  const uint64_t deadline = monotonic_ns() + 10 * kSecond;
  std::vector<Turn> turns;
  std::optional<TurnReader> turn(std::in_place, Turn{.time_ns = run.started_ns}, run);
  AuditReader reader(run.directory);
  AuditEvent previous;
  for (;;) {
    std::optional<AuditEvent> event = reader.next();
    if (!event && previous.seq >= up_to) break;
    if (!event) {
      if (monotonic_ns() >= deadline) throw Error("the audit of run " + run.id + " is behind; try again");
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
      continue;
    }
    if (event->action == Act::kTurn) {
      turns.push_back(turn->finish(event->seq, taken_back));
      turn.emplace(Turn{.number = turns.size(),
                        .seq = event->seq,
                        .time_ns = event->time_ns,
                        .prompt = escaped(unescaped(event->message))},
                   run);
    }
    turn->add(*event, event->files_used > previous.files_used || event->deletes_used > previous.deletes_used);
    previous = std::move(*event);
  }
  turns.push_back(turn->finish(0, taken_back));
  return turns;
}

std::vector<Turn> read_turns(const RunRecord& run) {
  if (!run.undoes.empty()) throw Error(run.id + " is an undo, which has no turns");
  return read_turns(run, is_live(run) ? query_status(run, UINT64_MAX).events : 0);
}

const Turn& turn_numbered(const std::vector<Turn>& turns, uint64_t number, const RunRecord& run) {
  if (number < turns.size()) return turns[number];
  throw Error("run " + run.id + " has no turn " + std::to_string(number) + "; its last is " +
              std::to_string(turns.back().number));
}

const Turn& last_changed_turn(const std::vector<Turn>& turns, const RunRecord& run) {
  const auto last = std::find_if(turns.rbegin(), turns.rend(), [](const Turn& turn) { return turn.changed; });
  if (last == turns.rend()) throw Error("no turn of run " + run.id + " changed anything");
  return *last;
}

std::string turn_subject(const Turn& turn) {
  if (turn.number == 0) return "before the first prompt";
  return !turn.prompt.empty() || turn.command.empty() ? turn.prompt : "$ " + turn.command;
}

std::string turn_title(const Turn& turn) {
  constexpr size_t kColumns = 50;
  const std::string title = "turn " + std::to_string(turn.number);
  const std::string subject = turn.number == 0 ? "" : turn_subject(turn);
  return subject.empty() ? title : title + " (\"" + cut_to(subject, kColumns) + "\")";
}

}  // namespace berm
