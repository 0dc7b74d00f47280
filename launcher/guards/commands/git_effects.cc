#include "launcher/guards/commands/git_effects.h"

#include <sys/stat.h>

#include <algorithm>

#include "policy/commands/arguments.h"
#include "policy/git/layout.h"
#include "policy/git/plain_file.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

bool is_present(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0;
}

bool is_branch(const std::string& directory, std::string_view name) {
  constexpr size_t kLargestList = 64 << 20;
  const auto layout = find_git_layout(directory);
  if (!layout) return false;
  const std::string ref = "refs/heads/" + std::string(name);
  if (open_plain_file(join_path(layout->common_dir, ref))) return true;
  const auto packed = read_plain_file(join_path(layout->common_dir, "packed-refs"), kLargestList);
  return packed && packed->find(" " + ref + "\n") != std::string::npos;
}

}  // namespace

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

bool discards_edits(const GitCommand& command, const std::string& start) {
  if (!is_among(command.subcommand, "checkout|switch")) return false;
  const ParsedArguments parsed = parse_git_arguments(command);
  if (parsed.has("b") || parsed.has("B") || parsed.has("create") || parsed.has("force-create")) return false;
  const size_t count = parsed.operands.size() - 1;
  const std::string_view first = count > 0 ? parsed.operands[1].text : "HEAD";
  if ((parsed.has("force") || parsed.has("discard-changes")) && is_among(first, "HEAD|@")) return true;
  if (command.subcommand == "switch") return false;

  if (parsed.has("patch") || parsed.has("pathspec-from-file") || count > 1) return true;
  if (count == 0) return false;
  if (parsed.separator) return *parsed.separator == 1;
  // One word is a branch if there is one of that name, and otherwise may be a path.
  if (first.starts_with(':') || first.find_first_of("*?[") != std::string_view::npos) return true;
  const std::string directory = git_directory(command, start);
  return is_present(first.starts_with('/') ? std::string(first) : join_path(directory, first)) &&
         !is_branch(directory, first);
}

}  // namespace berm
