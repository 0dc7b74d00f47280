#pragma once

#include <bitset>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "policy/commands/arguments.h"
#include "policy/commands/reading.h"

namespace berm {

// A reading with its arguments parsed, once for each name that it goes by and only if a rule asks.
class Candidate {
 public:
  Candidate(const Reading& reading, const Invocation& invocation);

  const Reading& reading() const { return reading_; }
  bool complete() const { return invocation_.complete; }
  std::span<const std::string> environment() const {
    if (invocation_.environment == nullptr) return {};
    return invocation_.environment->entries();
  }
  // `which` is one of these. Any form of git is "git".
  static constexpr int kCalledName = 0;
  static constexpr int kRealName = 1;
  std::string_view name(int which) const { return names_[which]; }
  const ParsedArguments& arguments(int which);
  // The plain spelling of those, or null if they have no other.
  const ParsedArguments* plain(int which);

 private:
  Reading reading_;
  const Invocation& invocation_;
  std::string_view names_[2];
  std::optional<ParsedArguments> arguments_[2];
  std::optional<ParsedArguments> plain_[2];
};

// The text of one rule, ready to match.
class CommandPattern {
 public:
  // Where a command could be read two ways, a rule that restricts matches and a rule that permits does not.
  enum class Purpose : uint8_t { kRestricts, kPermits };

  // What is wrong with a rule's text, or "".
  static std::string problem(std::string_view text);

  // A text with a problem matches nothing.
  CommandPattern(std::string_view text, Purpose purpose);

  // For each of the candidate's two names, whether it matches by that one.
  std::bitset<2> match(Candidate& candidate) const;

  // Whether some command that is spelled like one of the two could match both.
  bool overlaps(const CommandPattern& other) const;

  // The name that a candidate must have, or "" if a wildcard leaves that open.
  std::string_view program_name() const;
  // Higher for a rule that says more.
  size_t specificity() const;

 private:
  bool names(const Candidate& candidate, int which) const;
  bool options_match(const ParsedArguments& given) const;
  bool operands_match(const ParsedArguments& given, bool complete) const;
  bool files_match(const ParsedArguments& given) const;

  Purpose purpose_;
  std::shared_ptr<const std::vector<std::string>> words_;  // `wanted_` points into them
  std::string_view program_;
  std::string real_program_;  // if the rule gives a path
  ParsedArguments wanted_;
};

}  // namespace berm
