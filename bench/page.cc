// The measurements as Markdown tables and as an SVG chart.

#include <algorithm>
#include <cmath>
#include <span>

#include "bench/suite.h"

namespace berm {
namespace {

std::optional<double> ratio_of(const auto& row, size_t wrapper) {
  const auto& times = row.nanoseconds;
  return times[0] && times[wrapper] ? std::optional(*times[wrapper] / *times[0]) : std::nullopt;
}

std::string cell(std::optional<double> ratio, double target, std::optional<double> floor = std::nullopt) {
  if (!ratio) return "n/a";
  if (target == 0) return ratio_text(*ratio);
  // Judged as printed.
  const bool met = std::lround(*ratio * 100) <= std::lround(target * 100);
  if (met) return ratio_text(*ratio) + " (target " + ratio_text(target) + ")";
  return ratio_text(*ratio) + " (**misses** " + ratio_text(target) +
         (floor ? "; floor " + ratio_text(*floor) : "") + ")";
}

std::string cell(const Overhead& overhead, size_t wrapper) {
  if (wrapper > 2) return cell(ratio_of(overhead, wrapper), 0);
  return cell(ratio_of(overhead, wrapper), wrapper == 1 ? overhead.preload_target : overhead.sealed_target,
              ratio_of(overhead, std::size(kWrapperNames) + wrapper - 1));
}

std::string heading(std::span<const char* const> names) {
  std::string titles = "| Work |", rule = "| --- |";
  for (const char* const name : names) {
    titles.append(" ").append(name).append(" |");
    rule += " --- |";
  }
  return titles + "\n" + rule + "\n";
}

std::optional<double> geometric_mean(const std::vector<Work>& jobs, size_t sandbox) {
  double product = 1;
  for (const Work& work : jobs) {
    const auto ratio = ratio_of(work, sandbox);
    if (!ratio) return std::nullopt;
    product *= *ratio;
  }
  return std::pow(product, 1 / static_cast<double>(jobs.size()));
}

std::string number(double value) { return std::to_string(std::lround(value)); }

std::string label(double x, double y, const std::string& text, const char* anchor = "start") {
  return "<text x=\"" + number(x) + "\" y=\"" + number(y) + "\" text-anchor=\"" + anchor + "\">" + text +
         "</text>\n";
}

std::string box(double x, double y, double width, double height, const char* colour) {
  return "<rect x=\"" + number(x) + "\" y=\"" + number(y) + "\" width=\"" + number(width) + "\" height=\"" +
         number(height) + "\" fill=\"" + colour + "\"/>\n";
}

}  // namespace

std::string table_of(const std::vector<Work>& jobs) {
  if (jobs.empty()) return "";
  std::string text = heading(kSandboxNames);
  const auto add_cells = [&text](double target, const auto& ratio) {
    for (size_t sandbox = 1; sandbox < std::size(kSandboxNames); ++sandbox)
      text += " " + cell(ratio(sandbox), sandbox == 1 ? target : 0, ratio(std::size(kSandboxNames))) + " |";
    text += "\n";
  };
  for (const Work& work : jobs) {
    text += "| " + work.job + " | " + duration_text(work.nanoseconds[0].value_or(0)) + " |";
    add_cells(work.target, [&](size_t sandbox) { return ratio_of(work, sandbox); });
  }
  text += "| the geometric mean | |";
  add_cells(1.1, [&](size_t sandbox) { return geometric_mean(jobs, sandbox); });
  return text + "\n";
}

std::string tables_of(const std::vector<Overhead>& overheads, const std::vector<Finding>& findings) {
  std::string text = overheads.empty() ? "" : heading(kWrapperNames);
  for (const Overhead& overhead : overheads) {
    text += "| " + overhead.work + " | " + duration_text(overhead.nanoseconds[0].value_or(0)) + " |";
    for (size_t wrapper = 1; wrapper < std::size(kWrapperNames); ++wrapper)
      text += " " + cell(overhead, wrapper) + " |";
    text += "\n";
  }
  if (!findings.empty()) text += "\n| Figure | Measured | Target, at most |\n| --- | --- | --- |\n";
  for (const Finding& finding : findings) {
    text += "| " + finding.what + " | " + finding.measured + " | " + finding.target +
            (finding.met ? "" : " (**missed**)") + " |\n";
  }
  return text;
}

std::string chart_of(const std::vector<Overhead>& overheads) {
  constexpr const char* kColours[] = {"", "#7fb3e0", "#1f5fa8", "#b5b5b5", "#e0a458", "#b5523b"};
  constexpr double kLeft = 230;
  constexpr double kTop = 60;
  constexpr double kBar = 11;
  constexpr double kGroup = 5 * kBar + 12;
  constexpr double kDoubling = 85;  // pixels; the scale is logarithmic
  constexpr int kDoublings = 6;
  const double height = kTop + kGroup * static_cast<double>(overheads.size());
  std::string svg = "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"800\" height=\"" + number(height) +
                    "\" font-family=\"sans-serif\" font-size=\"11\" fill=\"#222\">\n"
                    "<title>Time as a multiple of native; shorter is better</title>\n" +
                    box(0, 0, 800, height, "#fff");
  svg += label(10, 20, "Time as a multiple of native");
  for (size_t wrapper = 1; wrapper < std::size(kWrapperNames); ++wrapper) {
    const double x = kLeft + static_cast<double>(wrapper - 1) * 105;
    svg += box(x, 11, 10, 10, kColours[wrapper]) + label(x + 14, 20, kWrapperNames[wrapper]);
  }
  for (int step = 0; step <= kDoublings; ++step) {
    const double x = kLeft + step * kDoubling;
    svg += box(x, kTop - 8, 1, height - kTop, "#e4e4e4") +
           label(x, kTop - 14, number(1 << step) + "×", "middle");
  }
  double y = kTop;
  for (const Overhead& overhead : overheads) {
    svg += label(kLeft - 8, y + 3 * kBar - 2, overhead.work, "end");
    for (size_t wrapper = 1; wrapper < std::size(kWrapperNames); ++wrapper) {
      const auto ratio = ratio_of(overhead, wrapper);
      const double top = y + static_cast<double>(wrapper - 1) * kBar;
      const double width = ratio ? std::clamp(std::log2(*ratio) * kDoubling, 1.0, kDoublings * kDoubling) : 0;
      svg += box(kLeft, top, width, kBar - 1, kColours[wrapper]) +
             label(kLeft + width + 4, top + kBar - 2, ratio ? ratio_text(*ratio) : "n/a");
    }
    y += kGroup;
  }
  return svg + "</svg>\n";
}

}  // namespace berm
