#pragma once

// The little that berm reads from a shell's command line. No rule's soundness rests on it.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berm {

// SCRIPT of `sh -c SCRIPT`, for any common shell and however its options are grouped. It points into `argv`.
std::optional<std::string_view> inline_script(const std::vector<std::string>& argv);

// The script as the model wrote it, without the lines that known agents put around it; else the arguments.
// Escaped, with secrets masked, and shortened to fit a message.
std::string command_summary(const std::vector<std::string>& argv);

// Equal for two runs of one command, though agents put a new temporary name into each script.
std::string command_signature(const std::vector<std::string>& argv);

// Whether the script seems to start a program, as opposed to using only the shell's builtins.
bool starts_programs(std::string_view script);

// Whether `name`, or a path that ends in it, is a word of the script.
bool mentions_program(std::string_view script, std::string_view name);

}  // namespace berm
