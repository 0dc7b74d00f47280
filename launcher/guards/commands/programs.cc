#include "launcher/guards/commands/programs.h"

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

std::optional<std::string> running_git_subcommand(const Image& image, const Program* program) {
  if (program == nullptr || !is_git_name(name_of(program->file)) || program->file.ends_with(" (deleted)") ||
      !is_beyond_reach(image, program->file)) {
    return std::nullopt;
  }
  return std::string(parse_git_command(program->file, program->argv).value_or(GitCommand{}).subcommand);
}

}  // namespace berm
