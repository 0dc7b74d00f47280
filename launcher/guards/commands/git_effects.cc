#include "launcher/guards/commands/git_effects.h"

#include <algorithm>

#include "policy/commands/arguments.h"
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
