#include "policy/commands/arguments.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "policy/engine/matcher.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Option = ParsedArguments::Option;

class Parser {
 public:
  Parser(std::span<const std::string> words, ParsedArguments& parsed)
      : words_(words), grammar_(*parsed.grammar), parsed_(parsed) {}

  void parse() {
    while (next_ < words_.size()) {
      const std::string_view word = words_[next_++];
      const std::string_view after = std::exchange(open_, {});
      if (parsed_.separator || word.size() < 2 || word[0] != '-') {
        add_operand(word, after);
      } else if (word == "--" || word == "--end-of-options") {
        parsed_.separator = parsed_.operands.size();
      } else if (word[1] == '-' || grammar_.has(Grammar::kSingleDash)) {
        add_long(word);
      } else {
        add_bundle(word.substr(1));
      }
    }
  }

 private:
  void add_operand(std::string_view word, std::string_view after) {
    if (!after.empty()) {
      parsed_.options.back().value = word;
      parsed_.options.back().value_guessed = true;
    }
    parsed_.operands.push_back({word, after});
  }

  void add(std::string_view spelled, const std::optional<Grammar::Option>& known, bool is_long,
           std::optional<std::string_view> value) {
    if (known && known->takes_value && !value && next_ < words_.size()) value = words_[next_++];
    parsed_.options.push_back({known ? known->name : spelled, value, known.has_value(), is_long});
    if (!known && !value && !grammar_.has(Grammar::kListsValues)) open_ = spelled;
  }

  void add_long(std::string_view word) {
    std::optional<std::string_view> value;
    if (const size_t equals = word.find('='); equals != std::string_view::npos) {
      value = word.substr(equals + 1);
      word = word.substr(0, equals);
    }
    const std::string_view name = word.substr(word.starts_with("--") ? 2 : 1);
    if (name.empty()) return;
    const auto known = grammar_.find(word.starts_with("--") ? word : name);
    // Any other option that is given and then negated still counts, which errs on the safe side.
    if (name.starts_with("no-d") && std::string_view("no-dry-run").starts_with(name)) {
      std::erase_if(parsed_.options, [](const Option& option) { return option.name == "dry-run"; });
    }
    add(name, known, true, value);
  }

  void add_bundle(std::string_view letters) {
    // Text such as "-m fix" or "-I/usr/include" is one option and its value.
    const auto is_letter = [](char byte) { return std::isalnum(static_cast<unsigned char>(byte)) != 0; };
    const bool plain = std::all_of(letters.begin(), letters.end(), is_letter);
    for (size_t at = 0; at < letters.size(); ++at) {
      const std::string_view letter = letters.substr(at, 1);
      std::string_view rest = letters.substr(at + 1);
      const auto known = grammar_.find(letter);
      const bool takes_rest = known ? known->takes_value || known->may_attach_value || rest.starts_with('=')
                                    : !plain && !grammar_.has(Grammar::kListsValues);
      open_ = {};
      if (takes_rest && !rest.empty()) {
        if (rest.starts_with('=')) rest.remove_prefix(1);
        add(letter, known, false, rest);
        return;
      }
      add(letter, known, false, std::nullopt);
    }
  }

  std::span<const std::string> words_;
  const Grammar& grammar_;
  ParsedArguments& parsed_;
  size_t next_ = 0;
  std::string_view open_;  // the option just read, if it may take the next word
};

// git's -D is --delete --force, in a rule as much as in a command.
void expand_capitals(ParsedArguments& parsed) {
  constexpr std::pair<std::string_view, std::string_view> kForced[] = {
      {"D", "delete"}, {"M", "move"}, {"C", "copy"}};
  for (const auto& forced : kForced) {
    if (std::erase_if(parsed.options, [&](const Option& option) { return option.name == forced.first; }) ==
        0) {
      continue;
    }
    parsed.imply(forced.second);
    parsed.imply("force");
  }
}

void imply_from_refspec(std::string_view refspec, ParsedArguments& parsed) {
  if (refspec.starts_with('+')) {
    parsed.imply("force");
    refspec.remove_prefix(1);
  }
  if (refspec.starts_with(':') && refspec.size() > 1) parsed.imply("delete");
}

void imply_from_setting(std::string_view key, std::string_view value, ParsedArguments& parsed) {
  std::string name(key);
  for (char& byte : name) byte = static_cast<char>(std::tolower(static_cast<unsigned char>(byte)));
  if (glob_matches("remote.*.push", name)) imply_from_refspec(value, parsed);
  if (glob_matches("remote.*.mirror", name) && !is_among(value, "false|no|off|0")) parsed.imply("mirror");
}

std::string_view before_equals(std::string_view text) { return text.substr(0, text.find('=')); }
std::string_view after_equals(std::string_view text) {
  return text.substr(std::min(text.size(), before_equals(text).size() + 1));
}

std::string_view variable(std::span<const std::string> environment, std::string_view name) {
  for (const std::string& entry : environment) {
    if (before_equals(entry) == name) return after_equals(entry);
  }
  return {};
}

// Settings reach git by -c, by --config-env, as numbered variables, and quoted in the one variable through
// which git hands its -c on to an alias.
void imply_from_settings(const GitCommand& command, std::span<const std::string> environment,
                         ParsedArguments& parsed) {
  for (const std::string_view setting : command.settings) {
    imply_from_setting(before_equals(setting), after_equals(setting), parsed);
  }
  std::string_view previous;
  for (const std::string_view option : command.global_options) {
    if (previous == "--config-env" || option.starts_with("--config-env=")) {
      const std::string_view setting = previous == "--config-env" ? option : after_equals(option);
      imply_from_setting(before_equals(setting), variable(environment, after_equals(setting)), parsed);
    }
    previous = option;
  }
  constexpr std::string_view kKey = "GIT_CONFIG_KEY_";
  for (const std::string_view entry : environment) {
    if (!entry.starts_with(kKey)) continue;
    const std::string name = "GIT_CONFIG_VALUE_" + std::string(before_equals(entry).substr(kKey.size()));
    imply_from_setting(after_equals(entry), variable(environment, name), parsed);
  }
  std::string handed(variable(environment, "GIT_CONFIG_PARAMETERS"));
  std::erase(handed, '\'');
  for (std::string_view rest = handed; !rest.empty();) {
    const std::string_view setting = take_until(rest, ' ');
    imply_from_setting(before_equals(setting), after_equals(setting), parsed);
  }
}

bool is_switched_on(const ParsedArguments& parsed, std::string_view name) {
  bool on = false;
  for (const Option& option : parsed.options) {
    if (option.name == name && option.known)
      on = !option.value || is_among(*option.value, "true|client|server");
  }
  // npm also takes a switch's value as the next word.
  const auto is_false = [](const ParsedArguments::Operand& operand) { return operand.text == "false"; };
  return on && std::none_of(parsed.operands.begin(), parsed.operands.end(), is_false);
}

bool is_dry_run(const ParsedArguments& parsed) {
  const Grammar::DryRun& dry_run = parsed.grammar->dry_run;
  if (!is_switched_on(parsed, dry_run.option) || parsed.has(dry_run.ignored_with)) return false;
  for (std::string_view rest = dry_run.commands; !rest.empty();) {
    if (parsed.words_taken(take_until(rest, ','))) return true;
  }
  return dry_run.commands.empty();
}

}  // namespace

const Option* ParsedArguments::find(std::string_view name) const {
  for (const Option& option : options) {
    if (option.name == name) return &option;
  }
  return nullptr;
}

void ParsedArguments::imply(std::string_view name) {
  if (!has(name)) options.push_back({.name = name, .known = true, .is_long = true});
}

std::optional<size_t> ParsedArguments::words_taken(std::string_view words) const {
  size_t next = 0;
  while (!words.empty()) {
    const std::string_view word = take_until(words, ' ');
    for (;; ++next) {
      if (next == operands.size()) return std::nullopt;
      if (word == "*" || is_among(operands[next].text, word)) break;
      const bool is_file = operands[next].text.find_first_of("/.") != std::string_view::npos;
      if (operands[next].after.empty() && !is_file) return std::nullopt;
    }
    ++next;
  }
  return next;
}

ParsedArguments parse_program_arguments(std::string_view program, std::span<const std::string> arguments) {
  ParsedArguments parsed{.grammar = &grammar_of_program(program)};
  // rustup's "+nightly" comes before the subcommand.
  if (program == "cargo" && !arguments.empty() && arguments[0].starts_with('+'))
    arguments = arguments.subspan(1);
  Parser(arguments, parsed).parse();
  return parsed;
}

ParsedArguments parse_git_arguments(const GitCommand& command) {
  ParsedArguments parsed{.grammar = &grammar_of_git(command.subcommand)};
  if (!command.subcommand.empty()) parsed.operands.push_back({command.subcommand, {}});
  Parser(command.arguments, parsed).parse();
  if (command.subcommand == "branch") expand_capitals(parsed);
  return parsed;
}

void add_implied_git_options(const GitCommand& command, std::span<const std::string> environment,
                             ParsedArguments& parsed) {
  // With clean.requireForce off in any of git's files, `git clean` needs no -f.
  if (command.subcommand == "clean" && !parsed.has("dry-run")) parsed.imply("force");
  if (command.subcommand == "switch" && parsed.has("discard-changes")) parsed.imply("force");
  if (!is_among(command.subcommand, "push|send-pack|http-push")) return;
  for (const ParsedArguments::Operand& operand : parsed.operands) imply_from_refspec(operand.text, parsed);
  imply_from_settings(command, environment, parsed);
  if (parsed.has("mirror")) parsed.imply("force");
  if (parsed.has("mirror") || parsed.has("prune")) parsed.imply("delete");
}

bool is_rehearsal(const ParsedArguments& parsed) {
  if (is_dry_run(parsed) || is_switched_on(parsed, "help")) return true;
  if (parsed.grammar->has(Grammar::kHelpOperand) && parsed.operands.size() == 3) {
    return parsed.operands.back().text == "help";
  }
  // git's option parser stops at either of these.
  const Option* brief = parsed.find("h");
  return parsed.grammar->has(Grammar::kListsValues) &&
         (parsed.has("help") || (brief != nullptr && !brief->is_long));
}

bool is_for_tests(const ParsedArguments& parsed, std::span<const std::string> environment) {
  if (parsed.grammar->stage_variable.empty()) return false;
  // rake also takes variables as operands.
  const auto value_of = [&](std::string_view name) {
    std::string_view value = variable(environment, name);
    for (const ParsedArguments::Operand& operand : parsed.operands) {
      if (before_equals(operand.text) == name) value = after_equals(operand.text);
    }
    return value;
  };
  const auto takes_every_stage = [](const ParsedArguments::Operand& task) {
    return task.text.ends_with(":all");
  };
  // DATABASE_URL outranks the stage's own settings.
  const std::string_view url = value_of("DATABASE_URL");
  return value_of(parsed.grammar->stage_variable) == "test" &&
         std::none_of(parsed.operands.begin(), parsed.operands.end(), takes_every_stage) &&
         (url.empty() || glob_matches("*test*", name_of(url.substr(0, url.find('?')))));
}

}  // namespace berm
