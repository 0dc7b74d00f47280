#include "policy/commands/git_command.h"

#include <algorithm>

#include "policy/support/paths.h"

namespace berm {
namespace {

bool takes_value(std::string_view option) {
  constexpr std::string_view kOptions[] = {"-C",           "-c",           "--git-dir",      "--work-tree",
                                           "--namespace",  "--config-env", "--super-prefix", "--shallow-file",
                                           "--attr-source"};
  return std::find(std::begin(kOptions), std::end(kOptions), option) != std::end(kOptions);
}

}  // namespace

std::optional<GitCommand> parse_git_command(std::string_view program, std::span<const std::string> argv) {
  const std::string_view name = name_of(program);
  if (!is_git_name(name)) return std::nullopt;
  GitCommand command;
  if (argv.empty()) return command;

  // git takes a subcommand from argv[0], whatever its file is called.
  const std::string_view called = name_of(argv[0]);
  const std::string_view dashed = is_git_name(called) ? called : name;
  if (dashed != "git") {
    command.subcommand = dashed.substr(4);
    command.arguments = argv.subspan(1);
    return command;
  }

  size_t next = 1;
  while (next < argv.size() && argv[next].starts_with('-')) {
    const std::string_view option = argv[next];
    if (option == "--help" || option == "-h" || option == "--version" || option == "-v") break;
    ++next;
    command.elsewhere |=
        option.starts_with("--git-dir") || option.starts_with("--work-tree") || option == "--bare";
    if (!takes_value(option) || next == argv.size()) continue;
    if (option == "-C") command.directories.emplace_back(argv[next]);
    if (option == "-c") command.settings.emplace_back(argv[next]);
    ++next;
  }
  command.global_options = argv.subspan(1, next - 1);
  if (next == argv.size()) return command;
  command.subcommand = argv[next];
  if (command.subcommand.starts_with('-')) {
    command.subcommand =
        command.subcommand.starts_with("--h") || command.subcommand == "-h" ? "help" : "version";
  }
  command.arguments = argv.subspan(next + 1);
  return command;
}

}  // namespace berm
