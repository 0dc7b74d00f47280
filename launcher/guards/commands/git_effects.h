#pragma once

// What a git command does to work that exists.

#include <optional>
#include <string>
#include <vector>

#include "launcher/gate/request.h"
#include "policy/commands/git_command.h"
#include "policy/engine/image.h"

namespace berm {

// Where git will be after its -C options.
std::string git_directory(const GitCommand& command, std::string start);

// Whether an option or a variable has git use some other repository than the one it starts in.
bool is_redirected(const GitCommand& command, const std::vector<std::string>& environment);

// Package managers, build systems and test suites reset their own throwaway clones.
bool works_in_scratch(const GitCommand& git, const Exec& exec, const Image& image);

// Whether it is a reset or a clean that the git running `outer` does for itself.
bool is_step_of(const GitCommand& git, const std::optional<std::string>& outer);

// An amend, a rebase, a forced branch delete, a dropped stash and the like.
bool rewrites_history(const GitCommand& command);

}  // namespace berm
