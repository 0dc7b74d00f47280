#include "launcher/guards/approvals/git_query.h"

#include <sys/stat.h>

#include <cstdlib>

#include "launcher/base/processes/helper.h"
#include "launcher/guards/commands/outside.h"
#include "launcher/guards/commands/programs.h"
#include "policy/commands/arguments.h"
#include "policy/git/layout.h"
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

}  // namespace

GitQuery::GitQuery(const Image& image, std::string directory) : directory_(std::move(directory)) {
  const auto layout = find_git_layout(directory_);
  if (!layout) return;
  work_tree_ = layout->work_tree;
  for (const std::string& place : trusted_search_path(image)) {
    const std::string git = real_path(join_path(place, "git"));
    if (access(git.c_str(), X_OK) != 0 || !is_beyond_reach(image, git)) continue;
    git_ = git;
    break;
  }
}

std::optional<std::string> GitQuery::run(const std::vector<std::string>& arguments,
                                         const std::string& directory) const {
  if (git_.empty()) return std::nullopt;
  std::vector<std::string> argv = {
      git_, "--no-pager", "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"};
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  // A partial clone would fetch what it lacks, through whatever transport its config names.
  std::vector<std::string> environment = {"PATH=/usr/bin:/bin",      "LC_ALL=C",
                                          "GIT_OPTIONAL_LOCKS=0",    "GIT_NO_LAZY_FETCH=1",
                                          "GIT_ALLOW_PROTOCOL=",     "GIT_GRAFT_FILE=/dev/null",
                                          "GIT_NO_REPLACE_OBJECTS=1"};
  for (const char* name : {"HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM"}) {
    if (const std::string value = environment_value(name); !value.empty())
      environment.push_back(name + ("=" + value));
  }
  try {
    Helper helper(argv, {.directory = directory, .environment = environment});
    if (helper.wait(10 * kSecond) == 0) return helper.output();
  } catch (const Error&) {
    // The request is worth making without this.
  }
  return std::nullopt;
}

std::optional<std::vector<GitQuery::Tracked>> GitQuery::tracked() const {
  // `git status` would read the files, through any filter that the attributes name.
  const auto output = run({"ls-files", "-z", "--debug"}, work_tree_);
  if (!output) return std::nullopt;
  std::vector<Tracked> files;
  for (size_t at = 0; at < output->size();) {
    const size_t name_end = output->find('\0', at);
    const size_t time = output->find("mtime: ", name_end);
    const size_t size = output->find("size: ", time);
    const size_t end = output->find('\n', size);
    if (end == std::string::npos) return std::nullopt;
    Tracked& file = files.emplace_back();
    file.path = join_path(work_tree_, std::string_view(*output).substr(at, name_end - at));
    char* colon = nullptr;
    const long seconds = strtol(&(*output)[time + 7], &colon, 10);
    const long nanoseconds = strtol(colon + 1, nullptr, 10);
    struct stat status {};
    file.unchanged = lstat(file.path.c_str(), &status) == 0 && status.st_mtim.tv_sec == seconds &&
                     (nanoseconds == 0 || status.st_mtim.tv_nsec == nanoseconds) &&
                     static_cast<uint32_t>(status.st_size) == strtoul(&(*output)[size + 6], nullptr, 10);
    at = end + 1;
  }
  return files;
}

std::optional<std::vector<std::string>> GitQuery::staged() const {
  const auto output =
      run({"diff-index", "--cached", "--name-only", "-z", "--ignore-submodules", "HEAD", "--"}, work_tree_);
  if (!output) return std::nullopt;
  std::vector<std::string> paths;
  for (const std::string& name : split(*output, '\0')) {
    if (!name.empty()) paths.push_back(join_path(work_tree_, name));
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

  const auto output = run(arguments, directory_);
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
  const auto output = run(arguments, work_tree_);
  if (!output) return std::nullopt;
  std::vector<std::string> commits = split(*output, '\n');
  commits.pop_back();
  return commits;
}

}  // namespace berm
