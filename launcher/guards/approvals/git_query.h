#pragma once

#include <optional>
#include <string>
#include <vector>

#include "policy/commands/git_command.h"
#include "policy/engine/image.h"

namespace berm {

// Asks git about a repository that the run may have tampered with. It runs outside the cage, so it is a git
// that the run cannot change, with a fixed environment, and only in ways that start no program that a config
// or an attribute names. Each gives nothing if git is missing, fails or takes too long. Paths are absolute.
class GitQuery {
 public:
  struct Tracked {
    std::string path;
    bool unchanged;  // its size and time are as the index has them
  };

  GitQuery(const Image& image, std::string directory);

  // All that the index holds.
  std::optional<std::vector<Tracked>> tracked() const;
  // What differs between the index and HEAD.
  std::optional<std::vector<std::string>> staged() const;
  // What a `git clean` would remove.
  std::optional<std::vector<std::string>> cleaned_by(const GitCommand& clean) const;
  // The newest commits that `id` has and `other`, unless that is "", has not: a short id and a subject each.
  std::optional<std::vector<std::string>> commits_only_in(const std::string& id, const std::string& other,
                                                          size_t most) const;

 private:
  std::optional<std::string> run(const std::vector<std::string>& arguments,
                                 const std::string& directory) const;

  std::string git_;
  std::string directory_;
  std::string work_tree_;
};

}  // namespace berm
