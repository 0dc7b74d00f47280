#include "launcher/guards/commands/git_effects.h"

#include <algorithm>

#include "policy/commands/arguments.h"
#include "policy/engine/matcher.h"
#include "policy/git/layout.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {

std::string git_directory(const GitCommand& command, std::string start) {
  for (const std::string_view step : command.directories) {
    start = real_path(step.starts_with('/') ? std::string(step) : join_path(start, step));
  }
  return start;
}

bool is_redirected(const GitCommand& command, const std::vector<std::string>& environment) {
  return command.elsewhere || std::any_of(environment.begin(), environment.end(), [](std::string_view entry) {
           return is_among(entry.substr(0, entry.find('=')), "GIT_DIR|GIT_WORK_TREE|GIT_INDEX_FILE");
         });
}

bool works_in_scratch(const GitCommand& git, const Exec& exec, const Image& image) {
  if (!exec.complete || is_redirected(git, exec.environment.entries())) return false;
  const auto layout = find_git_layout(git_directory(git, exec.directory()));
  if (!layout) return false;
  const Cursor work_tree(image, layout->work_tree);
  return work_tree.match().path_class == PathClass::kScratch && !work_tree.has(kNodeStricterBelow) &&
         match_path(image, layout->git_dir).path_class == PathClass::kScratch;
}

// `git stash` clears the work tree with `git reset --hard` and `git clean -f`, once it has saved it. An alias
// also starts a second git, but cannot bear the name of one of git's own commands.
bool is_step_of(const GitCommand& git, const std::optional<std::string>& outer) {
  if (!outer) return false;
  return (*outer == "stash" && git.subcommand == "checkout") ||
         (git.subcommand == "read-tree" &&
          is_among(*outer, "merge|reset|checkout|switch|restore|read-tree")) ||
         (is_among(git.subcommand, "reset|clean") &&
          is_among(*outer, "stash|worktree|merge|pull|rebase|am|cherry-pick|revert"));
}

bool rewrites_history(const GitCommand& command) {
  const std::string_view name = command.subcommand;
  if (is_among(name, "filter-branch|filter-repo")) return true;
  if (!is_among(name, "commit|rebase|branch|stash|reflog|update-ref")) return false;
  const ParsedArguments parsed = parse_git_arguments(command);
  if (is_rehearsal(parsed)) return false;
  if (name == "commit") return parsed.has("amend");
  if (name == "rebase")
    return !parsed.has("abort") && !parsed.has("quit") && !parsed.has("show-current-patch");
  if (name == "branch") return parsed.has("force");
  if (name == "update-ref") return parsed.has("d");
  return parsed.operands.size() > 1 && is_among(parsed.operands[1].text, "drop|clear|expire|delete");
}

}  // namespace berm
