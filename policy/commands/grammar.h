#pragma once

// What berm knows of how particular programs read their options. Any other program is read by convention.

#include <cstdint>
#include <optional>
#include <string_view>

namespace berm {

struct Grammar {
  enum Trait : uint8_t {
    kAbbreviates = 1,   // --rec is --recursive
    kSingleDash = 2,    // -delete is one option, not six
    kTakesFiles = 4,    // it has no subcommands, so the order of operands means nothing
    kListsValues = 8,   // `options` names every option that takes a separate value
    kHelpOperand = 16,  // `aws s3 rb help`
    kTakesTasks = 32,   // each operand is a subcommand: `rake db:create db:drop`
  };
  // It counts only if `options` has it. Some programs ignore an option that they do not know.
  struct DryRun {
    std::string_view option = "dry-run";
    std::string_view commands = {};      // that honour it, separated by ","; empty if all do
    std::string_view ignored_with = {};  // an option that makes the program go ahead all the same
  };
  struct Option {
    std::string_view name;  // the spelling that all others are compared as
    bool takes_value = false;
    bool may_attach_value = false;
  };

  // The option spelled "f" or "--force", or the first that "--fo" abbreviates.
  std::optional<Option> find(std::string_view spelling) const;
  bool has(Trait trait) const { return (traits & trait) != 0; }

  std::string_view programs;  // separated by "|"
  uint8_t traits = kAbbreviates;
  // Separated by spaces. Each lists its spellings with "|", then "=" if it takes a value, or "?" if it may
  // have one in the same word.
  std::string_view options;
  DryRun dry_run = {};
  std::string_view stage_variable = {};  // when it is "test", the program works on its test database
};

// Both return the conventional grammar for a name that they do not know.
const Grammar& grammar_of_program(std::string_view name);
const Grammar& grammar_of_git(std::string_view subcommand);

// Whether `word` is one of a list that is separated by "|".
bool is_among(std::string_view word, std::string_view list);

}  // namespace berm
