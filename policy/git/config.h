#pragma once

// git's config files, read as git reads them.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/git/layout.h"

namespace berm {

struct GitConfigEntry {
  std::string key;  // "remote.Origin.url": the section and the name in lower case, the subsection as written
  std::string value;  // "true" for a name with no "="
  // Reached through an includeIf that depends on a branch or a remote, so git may not be using it.
  bool doubtful = false;

  bool operator==(const GitConfigEntry&) const = default;
};

// The entries in order, with no include followed; nothing if git would reject the text.
std::optional<std::vector<GitConfigEntry>> parse_git_config(std::string_view text);

// The same for a file. Empty if it is missing or malformed.
std::vector<GitConfigEntry> read_git_config_file(const std::string& path);

// The system's, the user's and the repository's settings, in that order, with includes followed.
struct GitConfig {
  explicit GitConfig(const GitLayout& layout);

  // The last value that is not doubtful.
  std::optional<std::string> get(std::string_view key) const;
  bool is_true(std::string_view key) const;
  // Of an object's id: 20 for SHA-1 and 32 for SHA-256.
  size_t hash_size() const { return get("extensions.objectformat") == "sha256" ? 32 : 20; }

  std::vector<GitConfigEntry> entries;
  std::vector<std::string> included;  // every file that an include names, whether or not it exists or applies
};

// A path from a config value, with "~/" expanded and a relative path taken from `directory`.
std::string git_config_path(std::string_view value, std::string_view directory);

// $XDG_CONFIG_HOME/git/`name`, or its default.
std::string git_user_file(std::string_view name);

}  // namespace berm
