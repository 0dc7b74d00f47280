#include "launcher/records/journal/line_diff.h"

#include <algorithm>
#include <dtl/dtl.hpp>
#include <unordered_map>
#include <vector>

namespace berm {
namespace {

using Lines = std::vector<std::string_view>;

// Each with its newline, if it has one.
Lines lines_of(std::string_view text) {
  Lines lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

struct Side {
  Lines lines;
  std::vector<bool> common = std::vector<bool>(lines.size());
};

// dtl has no bound of its own. Once the budget is spent every line matches, which ends its search at once.
struct BoundedEquality {
  int64_t* budget = nullptr;

  bool impl(uint32_t a, uint32_t b) const {
    *budget -= a == b ? 1 : 100;
    return a == b || *budget < 0;
  }
};

// Marks a longest common subsequence of the lines from `start` to `trailing` before the end.
void mark_common(Side& before, Side& after, size_t start, size_t trailing) {
  Side* const sides[] = {&before, &after};
  struct Line {
    uint32_t number = 0;
    bool on[2] = {};
  };
  std::unordered_map<std::string_view, Line> distinct;
  for (const int side : {0, 1}) {
    for (size_t i = start; i + trailing < sides[side]->lines.size(); ++i) {
      const Line fresh{static_cast<uint32_t>(distinct.size())};
      distinct.try_emplace(sides[side]->lines[i], fresh).first->second.on[side] = true;
    }
  }
  // A line that only one side has cannot be common. Leaving those out makes most rewrites cheap.
  std::vector<uint32_t> numbers[2];
  std::vector<size_t> positions[2];
  for (const int side : {0, 1}) {
    for (size_t i = start; i + trailing < sides[side]->lines.size(); ++i) {
      const Line& line = distinct[sides[side]->lines[i]];
      if (!line.on[1 - side]) continue;
      numbers[side].push_back(line.number);
      positions[side].push_back(i);
    }
  }
  if (numbers[0].empty()) return;

  int64_t budget = 150'000'000;
  dtl::Diff<uint32_t, std::vector<uint32_t>, BoundedEquality> diff(numbers[0], numbers[1],
                                                                   BoundedEquality{&budget});
  diff.compose();
  if (budget < 0) return;
  // Finding the subsequence again in each side means that nothing but equal lines can be paired.
  size_t at[2] = {};
  for (const uint32_t number : diff.getLcsVec()) {
    for (const int side : {0, 1}) {
      while (at[side] < numbers[side].size() && numbers[side][at[side]] != number) ++at[side];
      if (at[side] == numbers[side].size()) return;
    }
    for (const int side : {0, 1}) sides[side]->common[positions[side][at[side]++]] = true;
  }
}

struct Row {
  char mark;
  std::string_view text;
};

std::vector<Row> rows_of(const Side& before, const Side& after) {
  std::vector<Row> rows;
  for (size_t i = 0, j = 0; i < before.lines.size() || j < after.lines.size();) {
    if (i < before.lines.size() && !before.common[i]) {
      rows.push_back({'-', before.lines[i++]});
    } else if (!after.common[j]) {
      rows.push_back({'+', after.lines[j++]});
    } else {
      rows.push_back({' ', after.lines[j++]});
      ++i;
    }
  }
  return rows;
}

std::string range_text(size_t lines_before, size_t count) {
  return std::to_string(lines_before + (count == 0 ? 0 : 1)) +
         (count == 1 ? "" : "," + std::to_string(count));
}

LineDiff unified(const std::vector<Row>& rows) {
  constexpr size_t kContext = 3;
  LineDiff diff;
  for (size_t at = 0; at < rows.size(); ++at) {
    if (rows[at].mark == ' ') continue;
    const size_t first = at - std::min(at, kContext);
    for (size_t next = at + 1; next < rows.size() && next <= at + 2 * kContext + 1; ++next) {
      if (rows[next].mark != ' ') at = next;
    }
    const size_t end = std::min(rows.size(), at + 1 + kContext);
    size_t added = 0;
    size_t removed = 0;
    std::string body;
    for (size_t i = first; i < end; ++i) {
      added += rows[i].mark == '+' ? 1 : 0;
      removed += rows[i].mark == '-' ? 1 : 0;
      body.append(1, rows[i].mark).append(rows[i].text);
      if (!rows[i].text.ends_with('\n')) body += "\n\\ No newline at end of file\n";
    }
    diff.hunks += "@@ -" + range_text(first - diff.added, end - first - added) + " +" +
                  range_text(first - diff.removed, end - first - removed) + " @@\n" + body;
    diff.added += added;
    diff.removed += removed;
  }
  return diff;
}

}  // namespace

LineDiff diff_lines(std::string_view before_text, std::string_view after_text) {
  Side before{lines_of(before_text)};
  Side after{lines_of(after_text)};
  const size_t shorter = std::min(before.lines.size(), after.lines.size());
  size_t start = 0;
  for (; start < shorter && before.lines[start] == after.lines[start]; ++start) {
    before.common[start] = after.common[start] = true;
  }
  size_t trailing = 0;
  for (; start + trailing < shorter; ++trailing) {
    const size_t i = before.lines.size() - 1 - trailing;
    const size_t j = after.lines.size() - 1 - trailing;
    if (before.lines[i] != after.lines[j]) break;
    before.common[i] = after.common[j] = true;
  }
  mark_common(before, after, start, trailing);
  return unified(rows_of(before, after));
}

}  // namespace berm
