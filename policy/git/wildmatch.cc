#include "policy/git/wildmatch.h"

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <utility>

namespace berm {
namespace {

constexpr size_t kNone = std::string_view::npos;

using Byte = unsigned char;

// 1 or 0, or -1 for a name that is no class.
int in_class(std::string_view name, Byte c) {
  constexpr std::pair<std::string_view, int (*)(int)> kClasses[] = {
      {"alnum", isalnum}, {"alpha", isalpha}, {"blank", isblank}, {"cntrl", iscntrl},
      {"digit", isdigit}, {"graph", isgraph}, {"lower", islower}, {"print", isprint},
      {"punct", ispunct}, {"space", isspace}, {"upper", isupper}, {"xdigit", isxdigit}};
  for (const auto& known : kClasses) {
    if (known.first == name) return known.second(c) != 0 ? 1 : 0;
  }
  return -1;
}

// `at` is just past a "[". Where the pattern goes on if the set admits `c`, else kNone.
size_t match_set(std::string_view pattern, size_t at, Byte c, bool fold_case) {
  const bool negated = at < pattern.size() && (pattern[at] == '!' || pattern[at] == '^');
  if (negated) ++at;
  const Byte small = fold_case ? static_cast<Byte>(tolower(c)) : c;
  const Byte capital = fold_case ? static_cast<Byte>(toupper(c)) : c;
  bool found = false;
  int previous = -1;
  for (const size_t first = at; at < pattern.size(); ++at) {
    if (pattern[at] == ']' && at != first) return found != negated ? at + 1 : kNone;
    if (pattern.substr(at).starts_with("[:")) {
      const size_t end = pattern.find(']', at + 2);
      if (end != kNone && end > at + 2 && pattern[end - 1] == ':') {
        const std::string_view name = pattern.substr(at + 2, end - at - 3);
        if (in_class(name, c) < 0) return kNone;
        found |= in_class(name, small) == 1 || in_class(name, capital) == 1;
        previous = -1;
        at = end;
        continue;
      }
    }
    const bool range =
        pattern[at] == '-' && previous >= 0 && at + 1 < pattern.size() && pattern[at + 1] != ']';
    if (range) ++at;
    if (pattern[at] == '\\' && ++at == pattern.size()) return kNone;
    const Byte member = pattern[at];
    found |= range ? (small >= previous && small <= member) || (capital >= previous && capital <= member)
                   : small == member;
    previous = range ? -1 : member;
  }
  return kNone;
}

// Where the pattern goes on if its element at `at`, which is no star, admits `c`; else kNone.
size_t match_one(std::string_view pattern, size_t at, Byte c, bool fold_case) {
  if (at == pattern.size()) return kNone;
  if (pattern[at] == '?') return c != '/' ? at + 1 : kNone;
  if (pattern[at] == '[') return c != '/' ? match_set(pattern, at + 1, c, fold_case) : kNone;
  if (pattern[at] == '\\' && ++at == pattern.size()) return kNone;
  const Byte wanted = pattern[at];
  return wanted == c || (fold_case && tolower(wanted) == tolower(c)) ? at + 1 : kNone;
}

}  // namespace

// Only the last `*` and the last `**/` need ever take more: a `*` one more byte, a `**/` one more name.
bool wildmatch(std::string_view pattern, std::string_view path, bool fold_case) {
  struct Retry {
    size_t pattern = kNone;
    size_t path = 0;
  } star, span;
  for (size_t p = 0, t = 0;;) {
    if (p < pattern.size() && pattern[p] == '*') {
      const size_t end = std::min(pattern.find_first_not_of('*', p), pattern.size());
      const bool spans = end - p > 1 && (p == 0 || pattern[p - 1] == '/');
      if (spans && end == pattern.size()) return true;
      if (spans && pattern[end] == '/') {
        span = {p = end + 1, t};
        star = {};
      } else {
        star = {p = end, t};
      }
      continue;
    }
    if (t == path.size() && p == pattern.size()) return true;
    if (const size_t next = t < path.size() ? match_one(pattern, p, path[t], fold_case) : kNone;
        next != kNone) {
      p = next;
      ++t;
    } else if (star.pattern != kNone && star.path < path.size() && path[star.path] != '/') {
      p = star.pattern;
      t = ++star.path;
    } else if (const size_t slash = path.find('/', span.path); span.pattern != kNone && slash != kNone) {
      p = span.pattern;
      t = span.path = slash + 1;
      star = {};
    } else {
      return false;
    }
  }
}

}  // namespace berm
