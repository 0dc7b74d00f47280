#include "launcher/cli/report/chart.h"

#include <algorithm>

#include "launcher/records/audit/event_text.h"

namespace berm {
namespace {

// The plot is one unit wide for each slice.
constexpr int kLeft = 56;
constexpr int kRight = kLeft + static_cast<int>(RunDigest::kSlices);
constexpr int kTop = 18;
constexpr int kBottom = 138;

Html label(int x, int y, const char* anchor, const std::string& text) {
  return Html::element("text", {{"x", std::to_string(x)}, {"y", std::to_string(y)}, {"text-anchor", anchor}},
                       text);
}

Html line(const char* style, const std::string& path) {
  return Html::element("path", {{"class", style}, {"d", path}});
}

std::string move_to(int x, int y) { return "M" + std::to_string(x) + " " + std::to_string(y); }

}  // namespace

Html budget_chart(const RunDigest& digest, RunDigest::Slice::Use RunDigest::Slice::*budget,
                  std::optional<uint64_t> limit) {
  uint64_t peak = 0;
  for (const auto& slice : digest.slices) peak = std::max(peak, (slice.*budget).peak);
  const uint64_t top = std::max({peak, limit.value_or(0), uint64_t{1}});
  const auto height = [&](uint64_t value) {
    return kBottom -
           static_cast<int>(static_cast<double>(value) / static_cast<double>(top) * (kBottom - kTop));
  };

  const std::string to_right = "H" + std::to_string(kRight);
  std::string steps = move_to(kLeft, kBottom);
  std::string marks;
  int x = kLeft;
  for (const auto& slice : digest.slices) {
    if (slice.seen) {
      steps += "H" + std::to_string(x) + "V" + std::to_string(height((slice.*budget).peak)) + "V" +
               std::to_string(height((slice.*budget).last));
    }
    if (slice.refused) marks += move_to(x, kBottom + 2) + "v7";
    ++x;
  }

  Html content = line("area", steps + to_right + "V" + std::to_string(kBottom) + "Z") +
                 line("axis", move_to(kLeft, kBottom) + to_right) + line("use", steps + to_right) +
                 label(kLeft - 8, kBottom + 4, "end", "0") +
                 label(kLeft - 8, kTop + 4, "end", std::to_string(top)) +
                 label(kLeft, kBottom + 24, "start", time_of_day(digest.start_ns)) +
                 label(kRight, kBottom + 24, "end", time_of_day(digest.end_ns));
  if (!marks.empty()) content += line("marks", marks);
  if (limit) {
    content += line("limit", move_to(kLeft, height(*limit)) + to_right) +
               label(kRight, height(*limit) - 5, "end", "limit " + std::to_string(*limit));
  }
  return Html::element("svg",
                       {{"viewBox", "0 0 470 170"},
                        {"role", "img"},
                        {"aria-label", "at most " + std::to_string(peak) + " used"}},
                       content);
}

}  // namespace berm
