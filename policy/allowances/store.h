#pragma once

// What `berm allow` remembers: a file for each workspace in $STATE/allow/. docs/allow.md gives the format.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "policy/git/layout.h"
#include "policy/model/allowance.h"

namespace berm {

// Any number of processes may use one store at once. Methods throw Error.
class AllowanceStore {
 public:
  // The directories of one git work tree share a store, so that `berm run` in one of them and `berm start`
  // agree. `repository` is the one that holds `workspace`.
  AllowanceStore(const std::string& state_directory, const std::string& workspace,
                 const std::optional<GitLayout>& repository);
  AllowanceStore(const std::string& state_directory, const std::string& workspace)
      : AllowanceStore(state_directory, workspace, find_git_layout(workspace)) {}

  // The directory whose runs it holds for.
  const std::string& root() const { return root_; }

  // Oldest first. None inside a run, from where berm's state is hidden.
  std::vector<Allowance> read() const;
  void edit(const std::function<void(std::vector<Allowance>&)>& change) const;
  // Also if it is damaged.
  void clear() const;

 private:
  std::string root_;
  std::string path_;
};

}  // namespace berm
