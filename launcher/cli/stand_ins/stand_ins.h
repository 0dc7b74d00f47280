#pragma once

// berm as the ssh, gpg, ssh-keygen and credential helper of git inside a run. It has no more rights than the
// run: it reads what git wants, and asks the supervisor.

#include <optional>
#include <string>
#include <vector>

namespace berm {

// The exit code, if argv[0] names one of them. Throws Error.
std::optional<int> run_stand_in(const std::vector<std::string>& argv);

}  // namespace berm
