#pragma once

// An agent's settings files. They may be missing, broken or planted, and then simply say nothing.

#include <optional>
#include <string>
#include <string_view>

namespace berm {

// The content of a regular file of a sane size, or "".
std::string settings_text(const std::string& path);

// The string or boolean ("true", "false") at a key such as "sandbox.enabled". JSON may have comments.
std::optional<std::string> json_setting(const std::string& text, std::string_view key);
std::optional<std::string> toml_string(const std::string& text, std::string_view key);

// Whether an agent that starts in this workspace runs commands that the file at `path` names.
bool is_project_setting(std::string_view path, std::string_view workspace);

}  // namespace berm
