#include "launcher/cli/watch/watch.h"

#include <unistd.h>

#include <algorithm>
#include <list>

#include "launcher/cli/listings/highlights.h"
#include "launcher/cli/watch/board.h"
#include "launcher/cli/watch/terminal.h"
#include "launcher/guards/approvals/wire.h"
#include "launcher/records/audit/event_text.h"
#include "launcher/records/audit/reader.h"
#include "launcher/supervisor/terminal/run_lines.h"
#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t kMostRecent = 200;

// The runs on show, and what they last said.
class Sources {
 public:
  explicit Sources(const std::string& run) : fixed_(!run.empty()) {
    if (!fixed_) return;
    const RunRecord record = find_run(run);
    if (!is_live(record))
      throw Error("run " + escaped(record.id) + " is not live; `berm log` shows what it did");
    sources_.emplace_back(record);
  }

  Board::Content gather() {
    discover();
    Board::Content content;
    for (auto source = sources_.begin(); source != sources_.end();) {
      const bool live = is_live(source->run);
      const bool caught_up = read_events(*source);
      if (live) describe(source->run, content);
      source = live || !caught_up ? std::next(source) : sources_.erase(source);
    }
    if (content.runs.empty())
      content.runs.push_back(
          {fixed_ ? "The run has ended." : "No run is live; waiting for one.", Style::kStrong});
    std::sort(content.held.begin(), content.held.end(),
              [](const Request& one, const Request& other) { return one.time_ns < other.time_ns; });
    content.recent.assign(recent_.begin(), recent_.end());
    return content;
  }

  // Returns what to tell the person.
  std::string send(const Request& request, const Answer& answer) const {
    try {
      for (const Source& source : sources_) {
        if (source.run.id == request.run && send_answer(source.run, request.id, answer)) {
          return name_for(answer.outcome) + (" " + request.id);
        }
      }
    } catch (const Error& error) {
      return error.what();
    }
    return "Request " + request.id + " is no longer waiting.";
  }

 private:
  struct Source {
    explicit Source(const RunRecord& record)
        : run(record), events(record.directory), highlights(record, false) {}
    RunRecord run;
    AuditReader events;
    Highlights highlights;  // of an attended run
  };

  void discover() {
    if (fixed_ || monotonic_ns() < next_search_) return;
    next_search_ = monotonic_ns() + kSecond;
    for (const RunRecord& run : live_runs()) {
      const auto same = [&](const Source& source) { return source.run.id == run.id; };
      if (std::none_of(sources_.begin(), sources_.end(), same)) sources_.emplace_back(run);
    }
  }

  // A long history is read a part at a time, so that the keys stay alive. Returns whether that was all.
  bool read_events(Source& source) {
    constexpr int kAtATime = 20'000;
    try {
      for (int count = 0; count < kAtATime; ++count) {
        const auto event = source.events.next();
        if (event && source.run.attended) source.highlights.add(*event);
        const uint64_t settled_ns = event                 ? 0
                                    : is_live(source.run) ? Highlights::settled_by_now()
                                                          : UINT64_MAX;
        for (Line& line : source.highlights.take(settled_ns)) remember(std::move(line));
        if (!event) return true;
        if (source.run.attended) continue;
        // git's own files would crowd out all else.
        if (event->verdict == Outcome::kAllowed && event->path_class == PathClass::kUncounted) continue;
        remember({event_line(*event, source.run.workspace, false),
                  is_refusal(event->verdict) ? Style::kRefused : Style::kPlain});
      }
      return false;
    } catch (const Error& error) {
      if (recent_.empty() || recent_.back().text != error.what()) remember({error.what(), Style::kRefused});
      return true;
    }
  }

  void remember(Line line) {
    recent_.push_back(std::move(line));
    if (recent_.size() > kMostRecent) recent_.pop_front();
  }

  static void describe(const RunRecord& run, Board::Content& content) {
    content.runs.push_back({"run " + escaped(run.id) + "  " + escaped(run.agent) + "  " + escaped(run.mode) +
                                "  " + escaped(run.workspace),
                            Style::kStrong});
    try {
      RunView view = view_of(run);
      std::string gauges;
      for (const Gauge& gauge : view.budgets) gauges += gauge_text(gauge);
      content.runs.push_back({gauges.empty() ? "  no budgets" : gauges});
      for (Request& request : view.held) content.held.push_back(std::move(request));
    } catch (const Error& error) {
      content.runs.push_back({std::string("  ") + error.what(), Style::kRefused});
    }
  }

  bool fixed_;
  uint64_t next_search_ = 0;
  std::list<Source> sources_;
  std::list<Line> recent_;
};

}  // namespace

void watch_runs(const std::string& run) {
  require_outside("berm watch");
  Sources sources(run);
  Terminal terminal(environment_value("NO_COLOR").empty());
  Board board;
  while (!board.done()) {
    Board::Content content = sources.gather();
    if (board.update(std::move(content), monotonic_ns())) terminal.ring();
    terminal.draw(board.lines(size_of(STDOUT_FILENO)));
    const std::optional<std::string> keys = terminal.read(250);
    if (!keys) break;
    if (const auto answer = board.press(*keys, monotonic_ns()))
      board.tell(sources.send(*board.selected(), *answer));
  }
}

}  // namespace berm
