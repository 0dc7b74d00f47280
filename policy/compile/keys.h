#pragma once

// Every key of a policy. Parsing, `berm policy show` and the JSON Schema all follow from this table.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "policy/compile/draft.h"
#include "policy/compile/quantity.h"

namespace berm {

template <typename T>
using Field = T& (*)(Draft&);

// What is wrong with the text of a rule, escaped; or "".
using RuleCheck = std::string (*)(std::string_view);

struct QuantityKey {
  Field<uint64_t> field;
  Unit unit;
  bool may_be_zero = false;
  bool may_be_none = true;
};
struct RateKey {
  Field<Rate> field;
};
struct FlagKey {
  Field<bool> field;
};
struct ChoiceKey {
  std::array<std::string_view, 3> all_words;  // the last may be empty
  size_t (*chosen)(const Draft&);
  void (*choose)(Draft&, size_t word);

  std::span<const std::string_view> words() const {
    return {all_words.data(), all_words.back().empty() ? 2U : 3U};
  }
};
struct RulesKey {
  Field<std::vector<Rule>> field;
  RuleCheck check = nullptr;
  bool takes_messages = false;  // an entry may be {match: …, message: …}
};
// A list whose absence differs from its being empty.
struct OnlyKey {
  Field<std::optional<std::vector<Rule>>> field;
  RuleCheck check;
};
struct PathsKey {
  PathClass path_class;
};
// A program and its arguments. A later layer replaces the whole list.
struct WordsKey {
  Field<std::vector<std::string>> field;
};
struct FileKey {
  Field<std::string> field;
};
// A key on the keyboard, or none.
struct KeystrokeKey {
  Field<std::string> field;
};
struct TokensKey {};
struct PricesKey {};

struct Key {
  std::string_view name;  // "budget.max_files"
  std::variant<QuantityKey, RateKey, FlagKey, ChoiceKey, RulesKey, OnlyKey, PathsKey, WordsKey, FileKey,
               KeystrokeKey, TokensKey, PricesKey>
      type;
  std::string_view help;

  bool for_presets_only() const { return name.starts_with("preset."); }
};

// In the order of the documentation, without `version` and `extends`, which pick the layers.
std::span<const Key> all_keys();

// What is wrong with the name of a built-in credential, or "".
std::string credential_problem(std::string_view name);

// Whether `section: none` lifts every limit in it.
bool is_section_of_limits(std::string_view section);

inline constexpr uint64_t kPolicyVersion = 1;

}  // namespace berm
