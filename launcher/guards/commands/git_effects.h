#pragma once

// What a git command does to work that exists.

#include <string>
#include <vector>

#include "policy/commands/git_command.h"

namespace berm {

// Where git will be after its -C options.
std::string git_directory(const GitCommand& command, std::string start);

// Whether an option or a variable has git use some other repository than the one it starts in.
bool is_redirected(const GitCommand& command, const std::vector<std::string>& environment);

// An amend, a rebase, a forced branch delete, a dropped stash and the like.
bool rewrites_history(const GitCommand& command);

}  // namespace berm
