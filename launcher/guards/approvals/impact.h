#pragma once

// What an action would cost, worked out for the person who is asked about it.

#include <string>
#include <vector>

#include "launcher/gate/gate.h"
#include "launcher/guards/approvals/desk.h"
#include "launcher/guards/approvals/request.h"

namespace berm {

// How far an answer for once reaches among the changes of this process.
Asker::Reach reach_of(const Program* program, const Image& image);

Impact impact_of(const Action& action, pid_t pid, const Program* program, Asker::Reach reach,
                 const PathRules& rules);
Impact impact_of(const Exec& exec, const PathRules& rules);
Impact impact_of(const Connect& connect);

// The absolute path of one of Impact::paths.
std::string path_of_entry(const std::string& entry, const std::string& workspace);

}  // namespace berm
