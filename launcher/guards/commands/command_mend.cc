#include "launcher/guards/commands/command_mend.h"

#include "launcher/base/events/secrets.h"
#include "launcher/guards/commands/programs.h"
#include "policy/allowances/apply.h"
#include "policy/commands/command_rules.h"
#include "policy/commands/git_command.h"
#include "policy/commands/runners.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// In a rule, quotes may meet, and nothing is escaped.
std::string rule_word(const std::string& word) {
  if (!word.empty() && word.find_first_of(" \t\"'|;&") == std::string::npos) return word;
  return "\"" + join(split(word, '"'), "\"'\"'\"") + "\"";
}

// A masked secret reads as a wildcard, so the rule fits without holding it.
std::string whole_rule(const Reading& reading) {
  std::vector<std::string> words = {std::string(name_of(reading.path))};
  std::span<const std::string> arguments = reading.argv.subspan(reading.argv.empty() ? 0 : 1);
  if (const auto git = parse_git_command(reading.real_path, reading.argv); git && !git->subcommand.empty()) {
    words = {"git", std::string(git->subcommand)};
    arguments = git->arguments;
  }
  words.insert(words.end(), arguments.begin(), arguments.end());
  words = mask_secrets(std::move(words));
  for (std::string& word : words) word = rule_word(word);
  return join(words, " ");
}

}  // namespace

std::optional<Allowance> command_mend(const Policy& policy, const Exec& exec, const Rule* refusing) {
  constexpr size_t kLongestRule = 200;
  if (!exec.complete) return std::nullopt;
  const Invocation invocation = invocation_of(exec);
  const std::vector<Reading> readings = readings_of(invocation);
  std::vector<std::string> candidates = {whole_rule(readings.back()), whole_rule(readings.front())};
  // An exception for the runner would not reach the command that it starts.
  if (const auto inner = inner_commands(invocation); !inner.empty() && refusing != nullptr)
    candidates.insert(candidates.begin(), whole_rule(readings_of(inner.back().invocation()).back()));
  candidates.push_back(refusing != nullptr ? refusing->text : rule_word(std::string(name_of(exec.path))));

  for (std::string& text : candidates) {
    if (text.size() > kLongestRule || !command_rule_problem(text).empty()) continue;
    Allowance allowance{Allowance::Kind::kCommand, std::move(text)};
    Policy trial{.origins = policy.origins, .commands = policy.commands};
    apply_allowances(trial, {allowance});
    if (CommandJudge(trial).judge(invocation).kind == CommandVerdict::Kind::kAllow) return allowance;
  }
  return std::nullopt;
}

}  // namespace berm
