#include "policy/compile/quantity.h"

#include <algorithm>
#include <cctype>
#include <span>
#include <utility>
#include <vector>

#include "policy/support/clock.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr uint64_t kLargest = uint64_t{1} << 62;

// Largest first. The first spelling is the one printed.
struct Suffix {
  std::string_view spellings;
  uint64_t factor;
};
constexpr Suffix kCounts[] = {{"", 1}};
constexpr Suffix kPercents[] = {{"%", 1}};
constexpr uint64_t kDollar = 1'000'000'000;
constexpr Suffix kDollars[] = {{"|USD|$|dollar|dollars", kDollar}};
constexpr Suffix kSizes[] = {{"TiB|Ti|T", uint64_t{1} << 40},
                             {"TB", 1'000'000'000'000},
                             {"GiB|Gi|G", 1 << 30},
                             {"GB", 1'000'000'000},
                             {"MiB|Mi|M", 1 << 20},
                             {"MB", 1'000'000},
                             {"KiB|Ki|K", 1 << 10},
                             {"kB", 1000},
                             {"B|byte|bytes|", 1}};
constexpr Suffix kDurations[] = {{"d|day|days", 86400 * kSecond},
                                 {"h|hr|hrs|hour|hours", 3600 * kSecond},
                                 {"min|m|mins|minute|minutes", 60 * kSecond},
                                 {"s|sec|secs|second|seconds", kSecond},
                                 {"ms", kMillisecond},
                                 {"ns", 1},
                                 {"w|week|weeks", 7 * 86400 * kSecond}};

std::span<const Suffix> suffixes_of(Unit unit) {
  const std::span<const Suffix> all[] = {kCounts, kSizes, kDurations, kPercents, kDollars};
  return all[static_cast<size_t>(unit)];
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

void skip_spaces(std::string_view& text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
}

// Takes a suffix off the front of `text`. 0 if it is unknown.
uint64_t take_factor(std::string_view& text, Unit unit) {
  skip_spaces(text);
  const std::string_view word = text.substr(0, text.find_first_of(" 0123456789"));
  text.remove_prefix(word.size());
  skip_spaces(text);
  const auto alike = [](unsigned char a, unsigned char b) { return tolower(a) == tolower(b); };
  for (const Suffix& suffix : suffixes_of(unit)) {
    for (const std::string& spelling : split(suffix.spellings, '|')) {
      if (std::equal(word.begin(), word.end(), spelling.begin(), spelling.end(), alike)) return suffix.factor;
    }
  }
  return 0;
}

// Takes a number and its suffix off the front of `text`.
std::optional<uint64_t> take_term(std::string_view& text, Unit unit) {
  if (text.empty() || !is_digit(text[0])) return std::nullopt;
  __uint128_t digits = 0;
  __uint128_t scale = 1;
  bool fraction = false;
  for (; !text.empty() && (is_digit(text[0]) || text[0] == '_' || text[0] == '.'); text.remove_prefix(1)) {
    if (text[0] == '.' && std::exchange(fraction, true)) return std::nullopt;
    if (!is_digit(text[0])) continue;
    digits = digits * 10 + (text[0] - '0');
    if (fraction) scale *= 10;
    if (digits > kLargest || scale > kLargest) return std::nullopt;
  }
  // "1.000" is a thousand in much of the world, so a count takes no point at all.
  if (fraction && unit == Unit::kCount) return std::nullopt;
  const uint64_t factor = take_factor(text, unit);
  if (factor == 0 || digits * factor / scale > kLargest) return std::nullopt;
  return static_cast<uint64_t>(digits * factor / scale);
}

}  // namespace

std::optional<uint64_t> parse_quantity(std::string_view text, Unit unit) {
  if (text == "0") return 0;
  skip_spaces(text);
  if (unit == Unit::kDollars && text.starts_with('$')) text.remove_prefix(1);
  uint64_t total = 0;
  do {
    const auto term = take_term(text, unit);
    if (!term || (total += *term) > kLargest) return std::nullopt;
  } while (!text.empty() && unit == Unit::kNanoseconds);
  return text.empty() ? std::optional(total) : std::nullopt;
}

std::string format_quantity(uint64_t value, Unit unit) {
  if (value == kUnlimited) return "none";
  if (unit == Unit::kDollars && value % kDollar != 0) {
    const std::string fraction = std::to_string(kDollar + value % kDollar);
    return std::to_string(value / kDollar) + "." + fraction.substr(1, fraction.find_last_not_of('0'));
  }
  for (const Suffix& suffix : suffixes_of(unit)) {
    if (value == 0 || value % suffix.factor != 0) continue;
    return std::to_string(value / suffix.factor)
        .append(suffix.spellings.substr(0, suffix.spellings.find('|')));
  }
  return "0";
}

const char* describe(Unit unit) {
  constexpr const char* kDescriptions[] = {
      "a whole number such as 200 or 1_000", "a size such as 100MB or 2GiB",
      "a duration such as 30s, 10min, 2h or 14d", "a share of one processor such as 50% or 200%",
      "US dollars such as 5, $0.50 or 20 USD"};
  return kDescriptions[static_cast<size_t>(unit)];
}

std::optional<Rate> parse_rate(std::string_view text) {
  const size_t slash = text.find('/');
  if (slash == std::string_view::npos) return std::nullopt;
  std::string_view per = text.substr(slash + 1);
  skip_spaces(per);
  const std::string period_text = std::string(!per.empty() && is_digit(per[0]) ? "" : "1").append(per);
  const uint64_t count = parse_quantity(text.substr(0, slash), Unit::kCount).value_or(0);
  const uint64_t period = parse_quantity(period_text, Unit::kNanoseconds).value_or(0);
  if (count == 0 || period == 0) return std::nullopt;
  return Rate{count, period};
}

std::string format_rate(const Rate& rate) {
  if (!rate.limited()) return "none";
  const std::string period = format_quantity(rate.period_ns, Unit::kNanoseconds);
  return std::to_string(rate.count) + "/" + period.substr(period[0] == '1' && !is_digit(period[1]) ? 1 : 0);
}

}  // namespace berm
