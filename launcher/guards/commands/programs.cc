#include "launcher/guards/commands/programs.h"

#include "policy/commands/git_command.h"
#include "policy/engine/matcher.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {

std::string in_real_directory(std::string_view path) {
  return join_path(real_path(parent_of(path)), name_of(path));
}

// Nor may a symlink on the way be the run's to change.
bool is_beyond_reach(const Image& image, std::string_view path) {
  constexpr int kMostLinks = 40;
  if (!path.starts_with('/')) return false;
  const auto is_fixed = [&image](const std::string& real) {
    return !is_changeable(match_path(image, real).path_class);
  };
  if (path.find("..") == std::string_view::npos && pin_as_named(std::string(path)))
    return is_fixed(std::string(path));
  std::string here = "/", rest(path);
  for (int links = 0; !rest.empty();) {
    const std::string name = rest.substr(0, rest.find('/'));
    rest.erase(0, name.size() + 1);
    if (name.empty() || name == ".") continue;
    const std::string next = name == ".." ? std::string(parent_of(here)) : join_path(here, name);
    const std::optional<std::string> link = read_link(next);
    if (!link) {
      here = next;
      continue;
    }
    if (!is_fixed(next) || ++links > kMostLinks) return false;
    if (link->starts_with('/')) here = "/";
    rest.insert(0, *link + "/");
  }
  return is_fixed(here);
}

std::optional<std::string> running_git_subcommand(const Image& image, const Program* program) {
  if (program == nullptr || !is_git_name(name_of(program->file)) || program->file.ends_with(" (deleted)") ||
      !is_beyond_reach(image, program->file)) {
    return std::nullopt;
  }
  return std::string(parse_git_command(program->file, program->argv).value_or(GitCommand{}).subcommand);
}

}  // namespace berm
