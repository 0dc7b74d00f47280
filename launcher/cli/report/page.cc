#include "launcher/cli/report/page.h"

#include <algorithm>
#include <numeric>

#include "launcher/base/processes/script.h"
#include "launcher/cli/listings/highlights.h"
#include "launcher/cli/report/chart.h"
#include "launcher/cli/report/style.h"
#include "launcher/records/audit/event_json.h"
#include "launcher/records/audit/event_text.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t kMaxRows = RunDigest::kMaxRows;
constexpr size_t kFewFiles = 8;  // whose diffs start unfolded

Html tag(const char* name, const Html& content) { return Html::element(name, {}, content); }
Html tag(const char* name, const char* style, const Html& content) {
  return Html::element(name, {{"class", style}}, content);
}
Html code(const std::string& text) { return tag("code", text); }
Html remark(const Html& content) { return tag("p", "dim", content); }
Html cell(const Html& content) { return tag("td", content); }
Html tight(const Html& content) { return tag("td", "tight", content); }

Html tally(uint64_t count, const char* style = "") {
  return tight(count == 0 ? Html() : tag("span", style, std::to_string(count)));
}

Html table(std::initializer_list<const char*> headings, const Html& rows) {
  Html head;
  for (const char* heading : headings) head += tag("th", heading);
  return tag("div", "scroll", tag("table", tag("tr", head) + rows));
}

Html section(const char* id, const char* title, const Html& content) {
  return Html::element("section", {{"id", id}}, tag("h2", title) + content) + "\n";
}

Html verdict_word(Outcome verdict) {
  const bool fine = verdict == Outcome::kAllowed || verdict == Outcome::kApproved;
  return tag("span", is_refusal(verdict) ? "bad" : fine ? "good" : "wary", name_for(verdict));
}

class Page {
 public:
  Page(const RunRecord& run, const RunStatus& status, const RunDigest& digest, const ReportedFiles& changed)
      : run_(run), status_(status), digest_(digest), changed_(changed) {}

  Html body() const {
    const Html work =
        section("budgets", "Budget use", budgets()) + section("commands", "Commands", timeline());
    const Html changes = section("files", "Changed files", files());
    const Html reach = section("hosts", "Hosts", hosts());
    const Html limits =
        section("refusals", "Refusals", entries(digest_.refusals, "Nothing was refused.", " --denied")) +
        section("approvals", "Approvals and grants",
                entries(digest_.approvals, "Nothing was held or granted.", ""));
    if (!run_.attended) return header() + work + changes + reach + limits;
    return header() + section("turns", "Turns", turns()) + changes + limits + work + reach;
  }

 private:
  Html left_out(uint64_t count, const char* noun, const char* command, const std::string& options) const {
    if (count == 0) return {};
    return remark(Html("Not shown: " + counted(count, noun) + ". See ") +
                  code(std::string("berm ") + command + " " + run_.id + options));
  }

  Html header() const {
    const auto& spans = digest_.spans.all();
    const auto tile = [](const char* target, uint64_t count, const char* name) {
      return Html::element("a", {{"href", target}}, tag("b", std::to_string(count)) + name);
    };
    const char* style = status_.status == "success" ? "good" : status_.status == "running" ? "plain" : "bad";
    const std::string ending = status_.exit_code ? ", exit " + std::to_string(*status_.exit_code) : "";
    const std::vector<std::string> facts = {status_.workspace,
                                            escaped(run_.mode) + " mode",
                                            "policy " + escaped(run_.policy),
                                            "user " + escaped(run_.user),
                                            utc_time(run_.started_ns).substr(0, 19) + "Z",
                                            rough_duration(digest_.end_ns - digest_.start_ns)};
    return tag("h1", Html("berm run " + run_.id + ": ") + tag("span", style, status_.status + ending)) +
           tag("p", code(status_.operation)) + remark(join(facts, " · ")) +
           tag("nav", tile("#budgets", digest_.events, "events") +
                          tile("#commands",
                               std::count_if(spans.begin(), spans.end(),
                                             [](const CommandSpan& span) { return span.number != 0; }),
                               "commands") +
                          tile("#files", changed_.total, "changed paths") +
                          tile("#hosts", digest_.hosts.size(), "hosts") +
                          tile("#refusals", status_.refusals + status_.would_deny,
                               status_.would_deny > 0 ? "would-be refusals" : "refusals") +
                          tile("#approvals", digest_.approvals.entries.size() + digest_.approvals.left_out,
                               "held or granted"));
  }

  Html budgets() const {
    const auto figure = [&](const char* title, const std::string& key,
                            RunDigest::Slice::Use RunDigest::Slice::*use) {
      std::optional<uint64_t> limit;
      for (const Gauge& budget : status_.budgets) {
        if (budget.key == rule_named(key)) limit = budget.limit;
      }
      return tag("figure", tag("figcaption", Html(title) + " " + tag("code", "dim", key)) +
                               budget_chart(digest_, use, limit));
    };
    return tag("div", "charts",
               figure("Files", "budget.max_files", &RunDigest::Slice::files) +
                   figure("Deletes", "budget.max_deletes", &RunDigest::Slice::deletes)) +
           remark(
               "Red marks are refusals by any budget. A limit is drawn as it stood at the end, grants "
               "included.");
  }

  Html turns() const {
    Html rows;
    size_t count = 0;
    for (const Turn& turn : digest_.turns) {
      const bool is_idle = !turn.changed && turn.refusals == 0;
      if ((is_idle && turn.prompt.empty()) || ++count > kMaxRows) continue;
      const Html subject = tag("span", is_idle ? "dim" : "", turn_subject(turn)) +
                           (turn.taken_back ? tag("span", "wary", " (taken back)") : Html());
      rows += tag("tr", tight(std::to_string(turn.number)) + tight(time_of_day(turn.time_ns)) +
                            cell(subject) + tally(turn.files) + tally(turn.refusals, "bad")) +
              "\n";
    }
    if (count == 0) return remark("No turn did anything.");
    return table({"Turn", "Start", "Prompt", "Files", "Refused"}, rows) +
           left_out(count - std::min(count, kMaxRows), "turn", "turns", " --all");
  }

  bool is_housekeeping(size_t index) const {
    const CommandSpan& span = digest_.spans.all()[index];
    const RunDigest::Activity& activity = digest_.activities[index];
    return run_.attended && activity.users_changes == 0 && activity.refusals == 0 &&
           (span.number == 0 || !was_asked_for(run_.agent, span.argv, activity.turn));
  }

  // When there are too many, those that were refused something come first, then those that changed most.
  std::vector<size_t> spans_to_show() const {
    std::vector<size_t> indexes(digest_.activities.size());
    std::iota(indexes.begin(), indexes.end(), 0);
    std::erase_if(indexes, [this](size_t index) { return is_housekeeping(index); });
    const auto weight = [&](size_t index) {
      const RunDigest::Activity& activity = digest_.activities[index];
      return std::pair(activity.refusals > 0, activity.changes);
    };
    std::stable_sort(indexes.begin(), indexes.end(),
                     [&](size_t a, size_t b) { return weight(a) > weight(b); });
    indexes.resize(std::min(indexes.size(), kMaxRows));
    std::sort(indexes.begin(), indexes.end());
    return indexes;
  }

  Html timeline_row(const CommandSpan& span, const RunDigest::Activity& activity) const {
    Html lines;
    for (const RunDigest::Line& line : activity.lines) {
      lines += tag("span", "dim", std::to_string(line.seq) + " ") + verdict_word(line.verdict) +
               (" " + line.action + " " + line.subject + "\n");
    }
    const Html name = span.number == 0 ? tag("span", "dim", escaped(run_.agent) + " itself")
                                       : code(command_summary(span.argv));
    const Html details = tag("summary", name) + (activity.lines.empty() ? Html() : tag("pre", lines)) +
                         left_out(activity.events - activity.lines.size(), "event", "log",
                                  " --command " + std::to_string(span.number));
    const double from = digest_.position(span.first_ns) * 99;
    const double width = std::max(0.0, digest_.position(span.last_ns) * 99 - from);
    const Html bar = Html::element(
        "div", {{"class", activity.refusals > 0             ? "bad"
                          : span.exit_code.value_or(0) != 0 ? "wary"
                                                            : "plain"},
                {"style", "margin-left:" + std::to_string(from) + "%;width:" + std::to_string(width) + "%"},
                {"title", rough_duration(std::max(span.last_ns, span.first_ns) - span.first_ns)}});
    return tag("tr", tight(time_of_day(span.first_ns)) + tight(tag("div", "track", bar)) +
                         cell(tag("details", details)) +
                         tight(span.exit_code ? std::to_string(*span.exit_code) : "") +
                         tally(activity.changes) + tally(activity.refusals, "bad")) +
           "\n";
  }

  Html timeline() const {
    const std::vector<size_t> shown = spans_to_show();
    if (digest_.activities.empty()) return remark("Nothing was recorded.");
    Html rows;
    for (const size_t index : shown)
      rows += timeline_row(digest_.spans.all()[index], digest_.activities[index]);
    return table({"Start", "Timeline", "Command", "Exit", "Changes", "Refused"}, rows) +
           left_out(digest_.activities.size() - shown.size(), "quieter row", "log", " --by-command");
  }

  Html diff_of(const ReportedFile& file) const {
    Html text;
    for (const std::string& line : file.diff) {
      const char* style = line[0] == '+'   ? "good"
                          : line[0] == '-' ? "bad"
                          : line[0] == '@' ? "plain"
                                           : nullptr;
      text += (style != nullptr ? tag("span", style, line) : Html(line)) + "\n";
    }
    return (file.diff.empty() ? Html() : tag("pre", text)) +
           left_out(file.lines_left_out, "line", "diff", "");
  }

  Html files() const {
    Html remarks;
    for (const std::string& text : changed_.remarks) remarks += remark(text);
    if (changed_.total == 0 && changed_.remarks.empty()) return remark("No file was changed.");
    const bool few = changed_.total <= kFewFiles;
    Html rows;
    for (const ReportedFile& file : changed_.files) {
      Html title = tag("span", "kind", file.kind) + " " + code(file.name);
      if (!file.notes.empty()) title += Html(" ") + tag("span", "wary", join(file.notes, ", "));
      const Html diff = diff_of(file);
      const Html content = tag("summary", title) + diff;
      rows += diff.markup().empty() ? tag("div", "file bare", title)
              : few                 ? Html::element("details", {{"class", "file"}, {"open", ""}}, content)
                                    : tag("details", "file", content);
      rows += "\n";
    }
    return remarks + (few ? rows : tag("div", "scroll", rows)) +
           left_out(changed_.total - changed_.files.size(), "path", "diff", " --stat");
  }

  Html hosts() const {
    if (digest_.hosts.empty()) return remark("No connection was tried.");
    Html rows;
    for (const auto& [target, host] : digest_.hosts)
      rows += tag("tr", cell(code(target)) + tally(host.allowed) + tally(host.refused, "bad")) + "\n";
    return table({"Host or socket", "Allowed", "Refused"}, rows) +
           left_out(digest_.connects_left_out, "connection", "log", " --action connect");
  }

  Html entries(const RunDigest::Table& source, const char* if_empty, const char* log_options) const {
    if (source.entries.empty()) return remark(if_empty);
    Html rows;
    for (const RunDigest::Entry& entry : source.entries) {
      const Html repeats =
          entry.count > 1 ? tag("span", "dim", " (" + counted(entry.count, "time") + ")") : Html();
      rows += tag("tr", tight(time_of_day(entry.time_ns)) + tight(verdict_word(entry.verdict)) +
                            tight(code(entry.rule)) + cell(Html(entry.text) + repeats)) +
              "\n";
    }
    return table({"Time", "Verdict", "Rule", "What"}, rows) +
           left_out(source.left_out, "event", "log", log_options);
  }

  const RunRecord& run_;
  const RunStatus& status_;
  const RunDigest& digest_;
  const ReportedFiles& changed_;
};

}  // namespace

std::string report_page(const RunRecord& run, const RunStatus& status, const RunDigest& digest,
                        const ReportedFiles& changed) {
  const Html head = tag("head", Html::literal(kReportHead) + tag("title", "berm run " + run.id));
  const Html body = tag("body", Page(run, status, digest, changed).body());
  return "<!DOCTYPE html>\n" + Html::element("html", {{"lang", "en"}}, head + body).markup() + "\n";
}

}  // namespace berm
