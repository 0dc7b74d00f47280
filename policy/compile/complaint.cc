#include "policy/compile/complaint.h"

#include <algorithm>
#include <cctype>
#include <numeric>

#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t kLongestQuote = 120;

// Without case and separators, so that maxFiles and max-files are both max_files.
std::string letters_of(std::string_view word) {
  std::string letters;
  for (const unsigned char c : word.substr(0, kLongestQuote)) {
    if (isalnum(c) != 0) letters += static_cast<char>(tolower(c));
  }
  return letters;
}

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (c == b[j - 1] ? 0 : 1)});
      diagonal = row[j];
      row[j] = best;
    }
  }
  return row.back();
}

}  // namespace

std::string complaint(const Origin& origin, const std::string& text) {
  const std::string column = origin.line > 0 ? ":" + std::to_string(origin.column) : "";
  return escaped(origin.where()) + column + ": " + text;
}

void fail_at(const Origin& origin, const std::string& text) { throw Error(complaint(origin, text)); }

std::string in_quotes(std::string_view text) {
  return '"' + escaped(text.substr(0, kLongestQuote)) + (text.size() > kLongestQuote ? "...\"" : "\"");
}

std::string closest_word(std::string_view word, const std::vector<std::string>& candidates) {
  const std::string letters = letters_of(word);
  size_t least = std::max<size_t>(letters.size() / 3, letters.size() > 3 ? 2 : 1) + 1;
  std::string best;
  for (const std::string& candidate : candidates) {
    if (const size_t distance = edit_distance(letters, letters_of(candidate)); distance < least) {
      least = distance;
      best = candidate;
    }
  }
  return best;
}

std::string suggestion(std::string_view word, const std::vector<std::string>& candidates) {
  const std::string best = closest_word(word, candidates);
  return best.empty() ? "; choose from " + join(candidates, ", ") : "; did you mean \"" + best + "\"?";
}

}  // namespace berm
