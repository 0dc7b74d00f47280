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

// The script without what known agents put around it.
std::string_view unwrapped(std::string_view script);

// The names of the programs that a script seems to start. The shell's builtins are left out.
std::vector<std::string> programs_of(std::string_view script);

// Whether `name`, or a path that ends in it, is a word of the script.
bool mentions_program(std::string_view script, std::string_view name);

}  // namespace berm
