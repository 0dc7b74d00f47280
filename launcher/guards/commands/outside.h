#pragma once

// Programs that the supervisor starts outside the cage with the user's own rights.

#include <string>
#include <vector>

#include "policy/engine/image.h"

namespace berm {

// The directories of the supervisor's PATH that the run cannot change.
std::vector<std::string> trusted_search_path(const Image& image);

// Throws Error if a word is, or ends after an "=" in, an absolute path to something that the run can change.
void require_beyond_reach(const Image& image, const std::vector<std::string>& words);

// `command` with the path of its program. Throws Error unless the run can change neither that nor a file that
// it is given.
std::vector<std::string> outside_command(const Image& image, std::vector<std::string> command);

// The supervisor's own variables, with a PATH that the run cannot change, and none that loads code which it
// can.
std::vector<std::string> outside_environment(const Image& image);

}  // namespace berm
