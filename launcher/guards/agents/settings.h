#pragma once

// An agent's settings files. They may be missing, broken or planted, and then simply say nothing.

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace berm {

// The variable's value, or else the directory of that name in the home directory.
std::string settings_directory(const char* variable, std::string_view name);

// The content of a regular file of a sane size, or "".
std::string settings_text(const std::string& path);

// Where an agent looks for a project's settings: the workspace, and the current directory if that is another.
std::vector<std::string> project_directories(const std::string& workspace);

// Each is an object, and empty if there is no good one. `source` is a file, or JSON itself; either may have
// comments.
nlohmann::json json_settings(const std::string& source);
nlohmann::json toml_settings(const std::string& text);

// The value at a key such as "sandbox.enabled", or null.
const nlohmann::json& setting_at(const nlohmann::json& settings, std::string_view key);

// The members that have one of these names, at any depth, in a form to compare. Empty ones are left out. Text
// that cannot be parsed is its own excerpt.
std::string json_excerpt(const std::string& text, const std::vector<std::string>& names);
std::string toml_excerpt(const std::string& text, const std::vector<std::string>& names);

}  // namespace berm
