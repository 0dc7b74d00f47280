#pragma once

// A program's arguments as the program would understand them, so that two spellings of one command compare
// equal. Rules and commands are both read this way. Everything points into the words that were parsed.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "policy/commands/git_command.h"
#include "policy/commands/grammar.h"

namespace berm {

struct ParsedArguments {
  struct Option {
    std::string_view name;  // without dashes
    std::optional<std::string_view> value;
    bool known = false;          // the grammar has it, so `name` is its usual spelling
    bool is_long = false;        // it was written as a word
    bool value_guessed = false;  // `value` is the next word, which may as well be an operand
  };
  struct Operand {
    std::string_view text;
    std::string_view after;  // the option whose value it may be, if any
  };

  const Option* find(std::string_view name) const;
  bool has(std::string_view name) const { return find(name) != nullptr; }
  // Adds an option that the command has in effect.
  void imply(std::string_view name);
  // How many operands `words` span, if the command begins with them. They are separated by spaces, and each
  // is "*" or a list for is_among(). A file's name, or what may be an option's value, is passed over.
  std::optional<size_t> words_taken(std::string_view words) const;

  const Grammar* grammar = nullptr;
  std::vector<Option> options;
  std::vector<Operand> operands;    // git's subcommand is the first
  std::optional<size_t> separator;  // how many operands came before "--"
};

// As written. `program` is a name.
ParsedArguments parse_program_arguments(std::string_view program, std::span<const std::string> arguments);
ParsedArguments parse_git_arguments(const GitCommand& command);

// Adds the options that a command has in effect without naming them: `git push origin +main` is forced.
void add_implied_git_options(const GitCommand& command, std::span<const std::string> environment,
                             ParsedArguments& parsed);

// Whether the program is known to do nothing with these arguments but print: a dry run, or its help.
bool is_rehearsal(const ParsedArguments& parsed);

// Whether the program has been told to work on its test database alone, as by RAILS_ENV=test.
bool is_for_tests(const ParsedArguments& parsed, std::span<const std::string> environment);

}  // namespace berm
