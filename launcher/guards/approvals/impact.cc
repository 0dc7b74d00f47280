#include "launcher/guards/approvals/impact.h"

#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "launcher/base/processes/process.h"
#include "launcher/guards/approvals/git_query.h"
#include "launcher/guards/commands/programs.h"
#include "launcher/guards/price/git_plan.h"
#include "launcher/guards/price/removal_foresight.h"
#include "policy/commands/arguments.h"
#include "policy/engine/matcher.h"
#include "policy/git/repository.h"
#include "policy/support/display.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t kMostPaths = 100;

// Adds up the files that would be lost.
class Losses {
 public:
  explicit Losses(const PathRules& rules) : rules_(rules) {}

  // Takes in a file or a whole tree, and returns its name for Impact::paths.
  std::string add(const std::string& path, bool recursive = true) {
    struct stat status {};
    const bool is_directory = lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
    if (recursive || !is_directory) walk(path);
    return shown(path) + (is_directory ? "/" : "");
  }

  uint64_t scratch() const { return scratch_; }

  // `verb` is like "deletes".
  Impact impact(const std::string& verb) const {
    Impact impact{.files = files_.size(), .bytes = bytes_};
    impact.summary = verb + (cut_short_ ? " more than " : " ") + counted(impact.files, "file") + " (" +
                     size_text(bytes_) + ")";
    impact.undoable = rules_.policy.undo.enabled ? impact.files - scratch_ : 0;
    impact.reversible = rules_.policy.undo.enabled && scratch_ == 0 && !cut_short_;
    for (const std::string& path : files_) {
      if (impact.paths.size() == kMostPaths) break;
      impact.paths.push_back(shown(path));
    }
    impact.more_paths = impact.files - impact.paths.size();
    return impact;
  }

  std::optional<uint64_t> in_git() const {
    constexpr size_t kMostRead = 20'000;
    WorkTrees repositories(rules_.policy.workspace);
    if (!repositories.first() || files_.size() > kMostRead) return std::nullopt;
    return std::ranges::count_if(files_, [&](const std::string& path) { return repositories.holds(path); });
  }

 private:
  std::string shown(const std::string& path) const {
    return escaped(relative_to(path, rules_.policy.workspace));
  }

  void walk(const std::string& root) {
    constexpr size_t kLongestWalk = 200'000;
    for (std::vector<std::string> left = {root}; !left.empty();) {
      if (++walked_ > kLongestWalk) {
        cut_short_ = true;
        ++scratch_;  // for all that is known
        return;
      }
      const std::string path = std::move(left.back());
      left.pop_back();
      const PathClass path_class = match_path(rules_.image, path).path_class;
      struct stat status {};
      if (path_class == PathClass::kDeny || lstat(path.c_str(), &status) != 0) continue;
      if (S_ISDIR(status.st_mode)) {
        for (const DirectoryEntry& entry : list_directory(path).value_or(std::vector<DirectoryEntry>())) {
          left.push_back(join_path(path, entry.name));
        }
      } else if (is_changeable(path_class) && files_.insert(path).second) {
        bytes_ += status.st_size;
        scratch_ += path_class == PathClass::kScratch ? 1 : 0;
      }
    }
  }

  const PathRules& rules_;
  std::set<std::string> files_;
  uint64_t bytes_ = 0;
  uint64_t scratch_ = 0;
  size_t walked_ = 0;
  bool cut_short_ = false;
};

Impact impact_of_rm(std::span<const std::string> argv, const std::string& directory, const PathRules& rules) {
  const Removal removal = removal_of(argv, directory);
  Losses losses(rules);
  for (const std::string& path : removal.paths) losses.add(path, removal.is_recursive);
  Impact impact = losses.impact("deletes");
  impact.in_git = losses.in_git();
  return impact;
}

std::optional<Impact> impact_of_clean(const GitCommand& clean, const GitQuery& git, const PathRules& rules) {
  const auto paths = git.cleaned_by(clean);
  if (!paths) return std::nullopt;
  Losses losses(rules);
  std::vector<std::string> entries;
  std::vector<std::string> fixed;
  for (const std::string& path : *paths) {
    const uint64_t before = losses.scratch();
    entries.push_back(losses.add(path));
    if (losses.scratch() > before) fixed.push_back(entries.back());
  }
  Impact impact = losses.impact("deletes");
  impact.in_git = 0;
  impact.paths = std::move(entries);
  impact.more_paths = 0;
  impact.selectable = true;
  impact.fixed = std::move(fixed);
  return impact;
}

Impact impact_of_discard(const std::vector<std::string>& paths, const PathRules& rules) {
  Losses losses(rules);
  for (const std::string& path : paths) losses.add(path, false);
  Impact impact = losses.impact("discards uncommitted changes to");
  impact.in_git = 0;
  return impact;
}

std::optional<Impact> impact_of_git(const GitCommand& command, const Exec& exec, const PathRules& rules) {
  if (command.subcommand == "push") return Impact{.summary = "changes refs in another repository"};
  const auto git = GitQuery::about(rules.image, command, exec);
  if (!git) return std::nullopt;
  if (command.subcommand == "clean") return impact_of_clean(command, *git, rules);
  if (exec.marks.discarded) return impact_of_discard(*exec.marks.discarded, rules);
  const auto plan = command.subcommand == "reset" ? plan_of(command, *git) : std::nullopt;
  if (!plan || !plan->discards) return std::nullopt;
  WorkTrees repositories(rules.policy.workspace);
  const auto is_lost = [&](const std::string& path) { return !repositories.holds(path); };
  return impact_of_discard(plan->losses(is_lost), rules);
}

}  // namespace

Asker::Reach reach_of(const Program* program, const Image& image) {
  if (program == nullptr) return Asker::Reach::kAction;
  const auto& [file, argv] = *program;
  const bool has_applets = is_among(name_of(file), "busybox|coreutils") && !argv.empty();
  const std::string_view name = name_of(has_applets ? argv[0] : file);
  if (!is_among(name, "rm|find|git|mv|cp|sed|tar|unzip|rsync|shred|truncate|touch|chmod|patch") ||
      !is_beyond_reach(image, file)) {
    return Asker::Reach::kAction;
  }
  return name == "rm" ? Asker::Reach::kAnyChange : Asker::Reach::kProcess;
}

Impact impact_of(const Action& action, pid_t pid, const Program* program, Asker::Reach reach,
                 const PathRules& rules) {
  if (reach == Asker::Reach::kAnyChange && program != nullptr) {
    return impact_of_rm(program->argv, read_link(proc_path(pid, "cwd")).value_or("/"), rules);
  }
  const bool replaces = action.op == Op::kRename && action.destination.exists();
  const Target& lost = replaces ? action.destination : action.target;
  Impact impact;
  if (action.op == Op::kCreate || action.op == Op::kLink) {
    impact = {.summary = action.makes == FileKind::kDirectory ? "makes a directory" : "makes a new file",
              .reversible = rules.policy.undo.enabled};
  } else {
    Losses losses(rules);
    losses.add(std::string(lost.path), has_destination(action.op));
    impact = losses.impact(replaces                     ? "replaces"
                           : has_destination(action.op) ? "moves"
                           : action.op == Op::kDelete   ? "deletes"
                           : action.op == Op::kMetadata ? "changes the attributes of"
                                                        : "writes to");
    impact.in_git = losses.in_git();
  }
  if (reach == Asker::Reach::kProcess) impact.summary += ", and more may follow";
  return impact;
}

Impact impact_of(const Exec& exec, const PathRules& rules) {
  if (const auto git = parse_git_command(exec.real_path, exec.argv)) {
    if (auto impact = impact_of_git(*git, exec, rules)) return *impact;
  }
  if (name_of(exec.path) == "rm" && exec.complete) return impact_of_rm(exec.argv, exec.directory(), rules);
  return {.summary = "runs a program whose effects berm cannot foresee"};
}

Impact impact_of(const Connect& connect) {
  return {.summary = "exchanges data with " + escaped(connect.target)};
}

std::string path_of_entry(const std::string& entry, const std::string& workspace) {
  std::string path = unescaped(entry);
  if (path.size() > 1 && path.ends_with('/')) path.pop_back();
  if (path == ".") return workspace;
  return path.starts_with('/') ? path : join_path(workspace, path);
}

}  // namespace berm
