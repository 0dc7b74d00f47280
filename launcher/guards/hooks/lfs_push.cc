#include "launcher/guards/hooks/lfs_push.h"

#include <unistd.h>

#include <algorithm>

#include "launcher/guards/commands/git_effects.h"
#include "launcher/guards/commands/programs.h"
#include "launcher/guards/hooks/hook_places.h"
#include "policy/commands/arguments.h"
#include "policy/git/plain_file.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {

std::optional<Refusal> review_lfs_push(const Exec& exec, const Image& image) {
  const auto git = parse_git_command(exec.real_path, exec.argv);
  if (!git || git->subcommand != "push" || is_redirected(*git, exec.environment.entries()))
    return std::nullopt;
  if (std::ranges::count(git->arguments, "--no-verify") != 0) return std::nullopt;
  const ParsedArguments arguments = parse_git_arguments(*git);
  for (const char* option : {"dry-run", "delete", "help"}) {
    if (arguments.has(option)) return std::nullopt;
  }
  const auto layout = find_git_layout(git_directory(*git, exec.directory()));
  if (!layout) return std::nullopt;
  const auto objects = list_directory(join_path(layout->common_dir, "lfs/objects"));
  if (!objects || objects->empty()) return std::nullopt;
  const std::string hook = join_path(hooks_directory(*layout), "pre-push");
  const std::string attributes =
      read_plain_file(join_path(layout->work_tree, ".gitattributes"), 1 << 20).value_or("");
  if (access(hook.c_str(), F_OK) == 0 || !is_beyond_reach(image, hook) ||
      attributes.find("filter=lfs") == std::string::npos) {
    return std::nullopt;
  }
  return Refusal{.rule = RuleKey::kGitHooks,
                 .reason =
                     "git.hooks (read_only) kept git-lfs from installing its pre-push hook, so the large "
                     "files would not be uploaded.",
                 .advice =
                     "Run `git lfs push REMOTE BRANCH` and then `git push --no-verify`, or ask the user to "
                     "run `git lfs update`."};
}

}  // namespace berm
