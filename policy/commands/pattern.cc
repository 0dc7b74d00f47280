#include "policy/commands/pattern.h"

#include <algorithm>
#include <utility>

#include "policy/commands/spellings.h"
#include "policy/engine/matcher.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Operand = ParsedArguments::Operand;
using Option = ParsedArguments::Option;

struct Words {
  std::vector<std::string> words;
  std::string problem;
};

Words split_words(std::string_view text) {
  Words result;
  char quote = 0;
  bool in_word = false;
  for (const char byte : text) {
    if (quote == 0 && (byte == ' ' || byte == '\t')) {
      in_word = false;
      continue;
    }
    if (byte == '\n' || byte == '\0' || (quote == 0 && (byte == '|' || byte == ';' || byte == '&'))) {
      return {{},
              "a rule is one program and its arguments, not a shell line; write a rule for each program, "
              "or quote the \"" +
                  escaped({&byte, 1}) + "\""};
    }
    if (!std::exchange(in_word, true)) result.words.emplace_back();
    if (quote == 0 && (byte == '"' || byte == '\'')) {
      quote = byte;
    } else if (byte == quote) {
      quote = 0;
    } else {
      result.words.back() += byte;
    }
  }
  if (quote != 0) return {{}, "a quote is not closed"};
  if (result.words.empty() || result.words[0].empty()) return {{}, "the rule names no program"};
  for (std::string& word : result.words) {
    if (word != "~" && !word.starts_with("~/")) continue;
    const std::string home = environment_value("HOME");
    if (home.empty()) return {{}, "\"~\" needs HOME to be set"};
    word.replace(0, 1, home);
  }
  const std::string& program = result.words[0];
  if (program[0] == '-') return {{}, "a rule starts with a program, not with an option"};
  if (program[0] != '/' && program.find('/') != std::string::npos) {
    return {{}, "a program is a name or an absolute path; write \"" + escaped(name_of(program)) + "\""};
  }
  if (const auto git = parse_git_command(program, result.words); git && !git->global_options.empty()) {
    return {{}, "git's options before the subcommand are skipped in every command; leave them out"};
  }
  return result;
}

bool has_wildcard(std::string_view text) { return text.find_first_of("*?") != std::string_view::npos; }

std::string_view family_name(std::string_view name) { return is_git_name(name) ? "git" : name; }

// "./build/" and "build" are one operand.
std::string_view tidy(std::string_view word) {
  while (word.size() > 2 && word.starts_with("./")) word.remove_prefix(2);
  while (word.size() > 1 && word.ends_with('/')) word.remove_suffix(1);
  return word;
}

bool word_matches(std::string_view pattern, std::string_view word) {
  // A refspec's "+" is matched as --force.
  return glob_matches(tidy(pattern), tidy(word)) ||
         (word.starts_with('+') && glob_matches(pattern, word.substr(1)));
}

bool looks_like_path(std::string_view word) { return word.find_first_of("/.") != std::string_view::npos; }

bool has_value(const ParsedArguments& given, std::string_view name, std::string_view pattern) {
  return std::any_of(given.options.begin(), given.options.end(), [&](const Option& option) {
    return option.name == name && option.value && word_matches(pattern, *option.value);
  });
}

}  // namespace

Candidate::Candidate(const Reading& reading, const Invocation& invocation)
    : reading_(reading),
      invocation_(invocation),
      names_{family_name(name_of(reading.path)), family_name(name_of(reading.real_path))} {}

const ParsedArguments& Candidate::arguments(int which) {
  if (names_[0] == names_[1]) which = 1;
  std::optional<ParsedArguments>& parsed = arguments_[which];
  if (parsed) return *parsed;
  if (const auto git = parse_git_command(which == 0 ? reading_.path : reading_.real_path, reading_.argv)) {
    parsed = parse_git_arguments(*git);
    add_implied_git_options(*git, environment(), *parsed);
  } else {
    parsed = parse_program_arguments(plain_name(names_[which]),
                                     reading_.argv.subspan(reading_.argv.empty() ? 0 : 1));
  }
  plain_[which] = plain_spelling(plain_name(names_[which]), *parsed);
  return *parsed;
}

const ParsedArguments* Candidate::plain(int which) {
  arguments(which);
  const std::optional<ParsedArguments>& spelling = plain_[names_[0] == names_[1] ? 1 : which];
  return spelling ? &*spelling : nullptr;
}

std::string CommandPattern::problem(std::string_view text) { return split_words(text).problem; }

CommandPattern::CommandPattern(std::string_view text, Purpose purpose)
    : purpose_(purpose), words_(std::make_shared<const std::vector<std::string>>(split_words(text).words)) {
  const std::span<const std::string> words = *words_;
  if (words.empty()) return;
  program_ = words[0];
  if (program_.starts_with('/')) real_program_ = has_wildcard(program_) ? words[0] : real_path(program_);
  if (const auto git = parse_git_command(program_, words)) {
    wanted_ = parse_git_arguments(*git);
    if (real_program_.empty()) program_ = "git";
  } else {
    wanted_ = parse_program_arguments(plain_name(name_of(program_)), words.subspan(1));
  }
}

std::string_view CommandPattern::program_name() const {
  return has_wildcard(program_) || !real_program_.empty() ? std::string_view() : program_;
}

size_t CommandPattern::specificity() const {
  const size_t program = has_wildcard(program_) ? (program_ == "*" ? 0 : 1) : (real_program_.empty() ? 2 : 3);
  return 4 * (wanted_.options.size() + wanted_.operands.size()) + program;
}

bool CommandPattern::names(const Candidate& candidate, int which) const {
  const Reading& reading = candidate.reading();
  if (!real_program_.empty()) {
    return glob_matches(real_program_, reading.real_path) ||
           (which == 0 && glob_matches(program_, reading.path));
  }
  const std::string_view name = candidate.name(which);
  return glob_matches(program_, name) || program_ == plain_name(name);
}

bool CommandPattern::options_match(const ParsedArguments& given) const {
  const bool may_abbreviate = purpose_ == Purpose::kRestricts && given.grammar->has(Grammar::kAbbreviates);
  return std::all_of(wanted_.options.begin(), wanted_.options.end(), [&](const Option& wanted) {
    // The rule was read without a grammar if its program is a wildcard.
    std::string_view name = wanted.name;
    if (!wanted.known && given.grammar != wanted_.grammar) {
      if (const auto known = given.grammar->find(wanted.is_long ? "--" + std::string(name) : name))
        name = known->name;
    }
    return std::any_of(given.options.begin(), given.options.end(), [&](const Option& option) {
      const bool abbreviates =
          may_abbreviate && option.is_long && !option.known && name.starts_with(option.name);
      if (!abbreviates && !glob_matches(name, option.name)) return false;
      return !wanted.value || wanted.value_guessed ||
             (option.value && word_matches(*wanted.value, *option.value));
    });
  });
}

// Forbidding `rm a` forbids `rm b a`, but permitting it does not permit that.
bool CommandPattern::files_match(const ParsedArguments& given) const {
  const auto each_is_in = [](const std::vector<Operand>& these, const std::vector<Operand>& those,
                             bool patterns) {
    return std::all_of(these.begin(), these.end(), [&](const Operand& one) {
      return std::any_of(those.begin(), those.end(), [&](const Operand& other) {
        return patterns ? word_matches(one.text, other.text) : word_matches(other.text, one.text);
      });
    });
  };
  if (!each_is_in(wanted_.operands, given.operands, true)) return false;
  if (purpose_ == Purpose::kRestricts || wanted_.operands.empty()) return true;
  const auto climbs = [](const Operand& operand) {
    return operand.text.find("/..") != std::string_view::npos;
  };
  return each_is_in(given.operands, wanted_.operands, false) &&
         std::none_of(given.operands.begin(), given.operands.end(), climbs);
}

// The rule's first operand is a subcommand, so only an option's value may come before it.
bool CommandPattern::operands_match(const ParsedArguments& given, bool complete) const {
  if (given.grammar->has(Grammar::kTakesFiles)) return !complete || files_match(given);
  size_t next = 0;
  for (const Operand& wanted : wanted_.operands) {
    if (!wanted.after.empty() && has_value(given, wanted.after, wanted.text)) continue;
    const bool anchored = purpose_ == Purpose::kPermits ||
                          (&wanted == wanted_.operands.data() && !looks_like_path(wanted.text) &&
                           !given.grammar->has(Grammar::kTakesTasks));
    for (;; ++next) {
      if (next == given.operands.size()) return !complete;
      if (word_matches(wanted.text, given.operands[next].text)) break;
      if (anchored && given.operands[next].after.empty()) return false;
    }
    ++next;
  }
  return true;
}

std::bitset<2> CommandPattern::match(Candidate& candidate) const {
  if (program_.empty()) return {};
  const bool restricts = purpose_ == Purpose::kRestricts;
  if (!restricts && !candidate.reading().certain) return {};
  // What was cut off may hold anything.
  const bool assume = restricts && !candidate.complete();
  std::bitset<2> matched;
  for (int which = 0; which < 2; ++which) {
    if (!names(candidate, which)) continue;
    if (!wanted_.options.empty() || !wanted_.operands.empty()) {
      const ParsedArguments& given = candidate.arguments(which);
      if (!restricts && !candidate.complete() && given.grammar->has(Grammar::kTakesFiles)) continue;
      const auto fits = [&](const ParsedArguments* spelling) {
        return spelling != nullptr && operands_match(*spelling, !assume) &&
               (assume || options_match(*spelling));
      };
      if (!fits(&given) && !fits(candidate.plain(which))) continue;
    }
    matched.set(which);
  }
  return matched;
}

bool CommandPattern::overlaps(const CommandPattern& other) const {
  const auto meet = [](std::string_view one, std::string_view another) {
    return glob_matches(one, another) || glob_matches(another, one);
  };
  if (program_.empty() || other.program_.empty()) return false;
  if (!meet(plain_name(name_of(program_)), plain_name(name_of(other.program_)))) return false;
  if (wanted_.operands.empty() || other.wanted_.operands.empty()) return true;
  return wanted_.grammar->has(Grammar::kTakesFiles) ||
         meet(wanted_.operands[0].text, other.wanted_.operands[0].text);
}

}  // namespace berm
