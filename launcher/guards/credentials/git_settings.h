#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/engine/image.h"
#include "policy/git/config.h"

namespace berm {

// git's settings as they were when the run started.
class GitSettings {
 public:
  explicit GitSettings(const std::string& workspace);

  // With the repository's, which the run or an earlier one may have written.
  const GitConfig& all() const { return all_; }
  // The system's and the user's alone. Only these may name a program. Throws Error if the run could change
  // them.
  const GitConfig& trusted(const Image& image) const;

 private:
  const GitLayout layout_;
  const GitConfig all_;
  const GitConfig users_;
};

// A command as a shell would read it, with quotes, "~/" and $HOME. Nothing if it needs more of a shell than
// that.
std::optional<std::vector<std::string>> plain_words(const std::string& command);

}  // namespace berm
