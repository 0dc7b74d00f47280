#pragma once

// What the program finds around it: its environment, its temp directory, the shim.

#include <string>
#include <vector>

#include "launcher/base/processes/environment.h"
#include "policy/model/policy.h"

namespace berm {

// The run's private TMPDIR, which is removed with the object. Throws Error.
class PrivateTemp {
 public:
  explicit PrivateTemp(const std::string& workspace);
  ~PrivateTemp();
  PrivateTemp(const PrivateTemp&) = delete;
  PrivateTemp& operator=(const PrivateTemp&) = delete;

  const std::string& path() const { return path_; }
  PathRule rule() const;

 private:
  std::string path_;
};

// This process's environment, without what would start berm again and what env.deny hides. That holds under
// --observe too: a secret cannot be taken back, and nothing could record that it was read.
std::vector<std::string> inherited_environment(const Policy::Env& rules);

// Adds the shim after any other preloads.
void add_preload(std::vector<std::string>& environment, const std::string& library);

// A name for the library that LD_PRELOAD can hold, which splits at spaces and colons: its own, or a symlink
// in one of `directories`. Throws Error.
std::string preloadable_name(const std::string& library, const std::vector<std::string>& directories);

// The absolute path of the file that a shell would start for `name`; else of one that it would try, or "".
std::string find_program(const std::string& name);

}  // namespace berm
