#pragma once

// Which programs can be believed, and which one a process is running.

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "launcher/gate/request.h"
#include "policy/commands/reading.h"
#include "policy/engine/image.h"

namespace berm {

inline Invocation invocation_of(const Exec& exec) {
  return {exec.path, exec.real_path, exec.argv, &exec.environment, exec.complete, exec.may_be_script};
}

// An absolute path with all but its last name resolved.
std::string in_real_directory(std::string_view path);

// Whether a path is absolute and leads to a place that the run cannot change.
bool is_beyond_reach(const Image& image, std::string_view path);

// The subcommand of a program, if that is a git which the run cannot change.
std::optional<std::string> running_git_subcommand(const Image& image, const Program* program);

}  // namespace berm
