#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace berm {

// git's command line in its three parts. It points into the argv that it was made from.
struct GitCommand {
  std::span<const std::string> global_options;
  std::vector<std::string_view> directories;  // of each -C, in order
  std::vector<std::string_view> settings;     // of each -c, as NAME=VALUE
  bool elsewhere = false;                     // --git-dir, --work-tree or --bare was given
  std::string_view subcommand;                // empty if there is none
  std::span<const std::string> arguments;
};

// Whether a program's file name is `git`, or a dashed form such as `git-reset`.
inline bool is_git_name(std::string_view name) {
  return name.starts_with("git") && (name.size() == 3 || (name.size() > 4 && name[3] == '-'));
}

// Nothing unless `program`, a real path or a name, is git. An alias is left as it is: git starts what an
// alias stands for as a new process, whose own command line is the expansion.
std::optional<GitCommand> parse_git_command(std::string_view program, std::span<const std::string> argv);

}  // namespace berm
