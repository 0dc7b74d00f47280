#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/gate/request.h"
#include "policy/commands/git_command.h"
#include "policy/engine/image.h"
#include "policy/git/layout.h"

namespace berm {

// Asks git about a repository that the run may have tampered with. It runs outside the cage, so it is a git
// that the run cannot change, with a fixed environment, and only in ways that start no program that a config
// or an attribute names. Each gives nothing if git fails or takes too long. Paths are absolute.
class GitQuery {
 public:
  struct Tracked {
    std::string path;
    bool unchanged;  // its size and time are as the index has them
  };

  using Paths = std::vector<std::string>;

  // About the repository that the command will work on. Nothing if git is missing, there is no repository, or
  // an option or a variable sends git to another than the one that it starts in.
  static std::optional<GitQuery> about(const Image& image, const GitCommand& command, const Exec& exec);

  const GitLayout& layout() const { return layout_; }
  const std::string& directory() const { return directory_; }

  // The id of what `revision` names.
  std::optional<std::string> id_of(std::string_view revision) const;
  // The same for the one remote branch of this name, which `git switch` would make a local one of.
  std::optional<std::string> id_of_remote(std::string_view branch) const;

  // What the index holds; all of it if there are no pathspecs.
  std::optional<std::vector<Tracked>> tracked(const Paths& pathspecs = {}) const;
  // What differs between the index and a tree. `kinds` is a --diff-filter.
  std::optional<Paths> index_against(const std::string& tree, const Paths& pathspecs = {},
                                     const std::string& kinds = "ADMTU") const;
  // What `git diff-tree` gives for these options and ids.
  std::optional<Paths> tree_changes(const std::vector<std::string>& arguments) const;
  // What a `git clean` would remove.
  std::optional<std::vector<std::string>> cleaned_by(const GitCommand& clean) const;
  // The newest commits that `id` has and `other`, unless that is "", has not: a short id and a subject each.
  std::optional<std::vector<std::string>> commits_only_in(const std::string& id, const std::string& other,
                                                          size_t most) const;

 private:
  GitQuery() = default;

  std::optional<std::string> run(const std::vector<std::string>& arguments) const;
  std::optional<Paths> paths_from(std::vector<std::string> arguments) const;

  std::string git_;
  std::string directory_;
  GitLayout layout_;
  std::string index_;  // the file, if a variable names it
};

}  // namespace berm
