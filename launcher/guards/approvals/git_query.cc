#include "launcher/guards/approvals/git_query.h"

#include <sys/stat.h>

#include <cstdlib>
#include <utility>

#include "launcher/base/processes/helper.h"
#include "launcher/guards/commands/git_effects.h"
#include "launcher/guards/commands/outside.h"
#include "launcher/guards/commands/programs.h"
#include "policy/commands/arguments.h"
#include "policy/engine/matcher.h"
#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// git writes a name with unusual bytes as a C string.
std::string unquoted(std::string_view name) {
  if (name.size() < 2 || name[0] != '"') return std::string(name);
  name = name.substr(1, name.size() - 2);
  constexpr std::string_view kLetters = "abtnvfr";
  std::string bytes;
  for (size_t at = 0; at < name.size(); ++at) {
    const bool is_escape = name[at] == '\\' && at + 1 < name.size();
    if (is_escape) ++at;
    if (const size_t letter = kLetters.find(name[at]); is_escape && letter != std::string_view::npos) {
      bytes += static_cast<char>('\a' + letter);
    } else if (is_escape && name[at] >= '0' && name[at] <= '3') {
      bytes += static_cast<char>(strtol(std::string(name.substr(at, 3)).c_str(), nullptr, 8));
      at += 2;
    } else {
      bytes += name[at];
    }
  }
  return bytes;
}

// The last name may be a symlink, which is itself what git means.
std::string located(const std::string& directory, const std::string& name) {
  const std::string path = join_path(directory, name);
  return name.ends_with('/') ? real_path(path) : in_real_directory(path);
}

std::optional<std::string> sole_id(const std::string& output) {
  const size_t end = output.find_first_not_of("0123456789abcdef");
  return end > 0 && end + 1 == output.size() ? std::optional(output.substr(0, end)) : std::nullopt;
}

std::vector<std::string> with_pathspecs(std::vector<std::string> arguments,
                                        const GitQuery::Paths& pathspecs) {
  arguments.emplace_back("--");
  arguments.insert(arguments.end(), pathspecs.begin(), pathspecs.end());
  if (pathspecs.empty()) arguments.emplace_back(":/");
  return arguments;
}

}  // namespace

std::optional<GitQuery> GitQuery::about(const Image& image, const GitCommand& command, const Exec& exec) {
  GitQuery query;
  query.directory_ = git_directory(command, exec.directory());
  const auto layout = exec.complete && !command.elsewhere ? find_git_layout(query.directory_) : std::nullopt;
  if (!layout || match_path(image, layout->git_dir).path_class == PathClass::kDeny) return std::nullopt;
  query.layout_ = *layout;
  // git sets these for its hooks, which start at the top of the work tree.
  for (const std::string& entry : exec.environment.entries()) {
    const std::string name = entry.substr(0, entry.find('='));
    if (name == entry || !is_among(name, "GIT_DIR|GIT_WORK_TREE|GIT_INDEX_FILE")) continue;
    const std::string value = entry.substr(name.size() + 1);
    const std::string path = real_path(value.starts_with('/') ? value : join_path(layout->work_tree, value));
    if (name == "GIT_INDEX_FILE") query.index_ = path;
    // For a submodule it names the `.git` file, which leads to the repository.
    const bool names_own = name == "GIT_DIR"
                               ? path == layout->git_dir || path == join_path(layout->work_tree, ".git")
                               : path == layout->work_tree;
    const bool is_own = name == "GIT_INDEX_FILE" ? is_within(path, layout->git_dir)
                                                 : query.directory_ == layout->work_tree && names_own;
    if (!is_own) return std::nullopt;
  }
  for (const std::string& place : trusted_search_path(image)) {
    query.git_ = real_path(join_path(place, "git"));
    if (access(query.git_.c_str(), X_OK) == 0 && is_beyond_reach(image, query.git_)) return query;
  }
  return std::nullopt;
}

std::optional<std::string> GitQuery::run(const std::vector<std::string>& arguments) const {
  std::vector<std::string> argv = {
      git_, "--no-pager", "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"};
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  // A partial clone would fetch what it lacks, through whatever transport its config names.
  std::vector<std::string> environment = {"PATH=/usr/bin:/bin",       "LC_ALL=C",
                                          "GIT_OPTIONAL_LOCKS=0",     "GIT_NO_LAZY_FETCH=1",
                                          "GIT_ALLOW_PROTOCOL=",      "GIT_GRAFT_FILE=/dev/null",
                                          "GIT_NO_REPLACE_OBJECTS=1", "GIT_TRACE2=0",
                                          "GIT_TRACE2_EVENT=0",       "GIT_TRACE2_PERF=0"};
  for (const char* name : {"HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM"}) {
    if (const std::string value = environment_value(name); !value.empty())
      environment.push_back(name + ("=" + value));
  }
  if (!index_.empty()) environment.push_back("GIT_INDEX_FILE=" + index_);
  try {
    Helper helper(argv, {.directory = directory_, .environment = environment});
    if (helper.wait(10 * kSecond) == 0) return helper.output();
  } catch (const Error&) {
    // The request is worth making without this.
  }
  return std::nullopt;
}

std::optional<std::string> GitQuery::id_of(std::string_view revision) const {
  const auto output = run({"rev-parse", "--quiet", "--verify", "--end-of-options", std::string(revision)});
  return output ? sole_id(*output) : std::nullopt;
}

std::optional<std::string> GitQuery::id_of_remote(std::string_view branch) const {
  const auto output = run({"rev-parse", "--remotes=*/" + std::string(branch)});
  return output ? sole_id(*output) : std::nullopt;
}

std::optional<std::vector<GitQuery::Tracked>> GitQuery::tracked(const Paths& pathspecs) const {
  // `git status` would read the files, through any filter that the attributes name.
  const auto output = run(with_pathspecs({"ls-files", "-z", "--debug", "--full-name"}, pathspecs));
  if (!output) return std::nullopt;
  std::vector<Tracked> files;
  for (size_t at = 0; at < output->size();) {
    const size_t name_end = output->find('\0', at);
    const size_t time = output->find("mtime: ", name_end);
    const size_t size = output->find("size: ", time);
    const size_t end = output->find('\n', size);
    if (end == std::string::npos) return std::nullopt;
    Tracked& file = files.emplace_back();
    file.path = join_path(layout_.work_tree, std::string_view(*output).substr(at, name_end - at));
    char* colon = nullptr;
    const long seconds = strtol(&(*output)[time + 7], &colon, 10);
    const long nanoseconds = strtol(colon + 1, nullptr, 10);
    struct stat status {};
    // A submodule's directory says nothing of the files in it.
    file.unchanged = lstat(file.path.c_str(), &status) == 0 && !S_ISDIR(status.st_mode) &&
                     status.st_mtim.tv_sec == seconds &&
                     (nanoseconds == 0 || status.st_mtim.tv_nsec == nanoseconds) &&
                     static_cast<uint32_t>(status.st_size) == strtoul(&(*output)[size + 6], nullptr, 10);
    at = end + 1;
  }
  return files;
}

std::optional<GitQuery::Paths> GitQuery::index_against(const std::string& tree, const Paths& pathspecs,
                                                       const std::string& kinds) const {
  return paths_from(with_pathspecs({"diff-index", "--cached", "--diff-filter=" + kinds, tree}, pathspecs));
}

std::optional<GitQuery::Paths> GitQuery::tree_changes(const std::vector<std::string>& arguments) const {
  std::vector<std::string> all = {"diff-tree", "-r", "--no-commit-id"};
  all.insert(all.end(), arguments.begin(), arguments.end());
  return paths_from(with_pathspecs(std::move(all), {}));
}

std::optional<GitQuery::Paths> GitQuery::paths_from(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin() + 1, {"--name-only", "-z", "--no-renames", "--ignore-submodules"});
  const auto output = run(arguments);
  if (!output) return std::nullopt;
  std::vector<std::string> paths;
  for (const std::string& name : split(*output, '\0')) {
    if (!name.empty()) paths.push_back(join_path(layout_.work_tree, name));
  }
  return paths;
}

std::optional<std::vector<std::string>> GitQuery::cleaned_by(const GitCommand& clean) const {
  // Rebuilt from what was understood: the caller's own words could turn the dry run off again.
  const ParsedArguments parsed = parse_git_arguments(clean);
  std::vector<std::string> arguments = {"clean", "--dry-run"};
  for (const ParsedArguments::Option& option : parsed.options) {
    if (option.name == "exclude" && option.value) {
      arguments.push_back("--exclude=" + std::string(*option.value));
    } else if (option.name == "force" || (!option.is_long && is_among(option.name, "d|x|X"))) {
      arguments.push_back({'-', option.name[0]});
    } else if (!is_among(option.name, "quiet|interactive|no-dry-run")) {
      return std::nullopt;
    }
  }
  arguments.emplace_back("--");
  for (size_t index = 1; index < parsed.operands.size(); ++index)
    arguments.emplace_back(parsed.operands[index].text);

  const auto output = run(arguments);
  if (!output) return std::nullopt;
  constexpr std::string_view kPrefix = "Would remove ";
  std::vector<std::string> paths;
  for (const std::string& line : split(*output, '\n')) {
    if (line.starts_with(kPrefix))
      paths.push_back(located(directory_, unquoted(line.substr(kPrefix.size()))));
  }
  return paths;
}

std::optional<std::vector<std::string>> GitQuery::commits_only_in(const std::string& id,
                                                                  const std::string& other,
                                                                  size_t most) const {
  std::vector<std::string> arguments{"-c",
                                     "core.commitGraph=false",
                                     "rev-list",
                                     "--oneline",
                                     "--no-color",
                                     "--max-count=" + std::to_string(most),
                                     id};
  if (!other.empty()) arguments.push_back("^" + other);
  arguments.emplace_back("--");
  const auto output = run(arguments);
  if (!output) return std::nullopt;
  std::vector<std::string> commits = split(*output, '\n');
  commits.pop_back();
  return commits;
}

}  // namespace berm
