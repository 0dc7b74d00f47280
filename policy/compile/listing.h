#pragma once

// A merged policy, key by key, as `berm policy show` prints it.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/model/policy.h"

namespace berm {

struct ListedValue {
  std::string text;
  std::optional<Origin> origin;  // none for a default
  std::string path;              // of a path rule: absolute, with its wildcards
  std::string message;           // of a command rule
};

struct ListedKey {
  // The values of the last two are YAML already: the entries of a list, and the lines of a section.
  enum class Type : uint8_t { kText, kCount, kFlag, kList, kEntries, kTable };

  bool has_many() const { return type >= Type::kList; }

  std::string_view name;
  Type type = Type::kText;
  std::vector<ListedValue> values;  // exactly one, unless it is a list
  std::optional<Origin> origin;     // of the last layer that set the key
};

// Every key, in the order of the documentation.
std::vector<ListedKey> list_policy(const Policy& policy);

// As YAML, with each value's origin in a comment. Keys that no layer set are left out unless `with_defaults`.
std::string policy_text(const Policy& policy, bool with_defaults);

// Any text as a YAML scalar that is safe to print, and also fits within [ ].
std::string yaml_scalar(std::string_view text);

// The shortest way to write a real path in a policy: from the workspace, from ~, or whole.
std::string short_path(std::string_view path, std::string_view workspace);

// The same as a rule that matches that path. Bytes that a policy cannot spell become `?`.
std::string rule_for_path(std::string_view path, std::string_view workspace);

}  // namespace berm
