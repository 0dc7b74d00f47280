#include "launcher/guards/commands/programs.h"

#include "launcher/base/processes/process.h"
#include "policy/commands/git_command.h"
#include "policy/engine/matcher.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {

std::string in_real_directory(std::string_view path) {
  return join_path(real_path(parent_of(path)), name_of(path));
}

bool is_beyond_reach(const Image& image, std::string_view path) {
  return path.starts_with('/') && !is_changeable(match_path(image, real_path(path)).path_class);
}

std::optional<std::string> running_git_subcommand(const Image& image, pid_t pid) {
  const std::string program = read_link(proc_path(pid, "exe")).value_or("");
  // A file with no name left, such as a memfd, shows as "/memfd:x/git-y (deleted)".
  if (!is_git_name(name_of(program)) || program.ends_with(" (deleted)") || !is_beyond_reach(image, program)) {
    return std::nullopt;
  }
  const std::vector<std::string> argv = process_arguments(pid);
  return std::string(parse_git_command(program, argv).value_or(GitCommand{}).subcommand);
}

}  // namespace berm
