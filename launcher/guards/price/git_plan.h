#pragma once

// What a git command is about to do to the work tree, by git's own account. Paths are absolute.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "launcher/guards/approvals/git_query.h"
#include "policy/commands/git_command.h"

namespace berm {

struct GitPlan {
  // The files among `overwritten` that `is_lost` picks, and all of `unsaved`; in order.
  std::vector<std::string> losses(const std::function<bool(const std::string&)>& is_lost) const;

  std::vector<std::string> touched;      // files, and directories that go or come whole
  std::vector<std::string> overwritten;  // existing files that may differ from the index, and go if they do

  // It neither stops at uncommitted work nor saves it. The rest is filled in only then.
  bool discards = false;
  bool clears_work_tree = false;     // a linked one, or a submodule's
  bool names_files = false;          // one by one, as opposed to a tree or a pattern
  std::vector<std::string> unsaved;  // staged content that neither a commit nor the stash has
  bool is_stashed = false;           // something is staged, and the newest stash has just that
};

// Whether there can be a plan, by the subcommand alone.
bool changes_work_tree(const GitCommand& command);

// Whether the command is made to throw uncommitted work away, whatever its operands turn out to name.
bool is_forceful(const GitCommand& command);

// Nothing if git could not say. A command that changes no file, or that git will reject, has an empty plan.
std::optional<GitPlan> plan_of(const GitCommand& command, const GitQuery& git);

}  // namespace berm
