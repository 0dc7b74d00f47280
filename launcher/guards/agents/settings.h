#pragma once

// An agent's settings files. They may be missing, broken or planted, and then simply say nothing.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berm {

// The variable's value, or else the directory of that name in the home directory.
std::string settings_directory(const char* variable, std::string_view name);

// The content of a regular file of a sane size, or "".
std::string settings_text(const std::string& path);

// The string or boolean ("true", "false") at a key such as "sandbox.enabled". JSON may have comments.
std::optional<std::string> json_setting(const std::string& text, std::string_view key);
std::optional<std::string> toml_string(const std::string& text, std::string_view key);

// The members that have one of these names, at any depth, in a form to compare. Empty ones are left out. Text
// that cannot be parsed is its own excerpt.
std::string json_excerpt(const std::string& text, const std::vector<std::string>& names);
std::string toml_excerpt(const std::string& text, const std::vector<std::string>& names);

}  // namespace berm
