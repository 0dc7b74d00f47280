#include "policy/price/directories.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "policy/engine/matcher.h"
#include "policy/support/clock.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

bool exists(const std::string& path) {
  return faccessat(AT_FDCWD, path.c_str(), F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

bool lies_beneath(std::string_view path, std::string_view root) {
  return path != root && is_within(path, root);
}

bool is_guess(const Target& end) { return (end.match.flags & kRuleUnlessTracked) != 0; }

// It looks only into directories that are older themselves, of which a tool makes few.
bool holds_older_file(const std::string& directory, uint64_t born_before_ns, size_t& looks_left) {
  const auto is_older = [&](const std::string& path) {
    return birth_time_ns(path).value_or(UINT64_MAX) < born_before_ns;
  };
  if (!is_older(directory)) return false;
  for (const DirectoryEntry& entry : list_directory(directory).value_or(std::vector<DirectoryEntry>())) {
    if (looks_left == 0) break;
    --looks_left;
    const std::string path = join_path(directory, entry.name);
    if (entry.type == DT_DIR ? holds_older_file(path, born_before_ns, looks_left)
                             : entry.type == DT_REG && !entry.name.starts_with('.') && is_older(path)) {
      return true;
    }
  }
  return false;
}

}  // namespace

ToolMark tool_mark_in(const Policy& policy, const std::string& directory) {
  constexpr uint64_t kSetUpTime = 20 * kMillisecond;  // in which a tool may write other files before its mark
  std::optional<uint64_t> first_ns;
  for (const Rule& mark : policy.filesystem.tool_marks) {
    const std::string path = join_path(directory, mark.text);
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0) continue;
    // A mark that was copied or restored may have kept its modification time.
    const uint64_t modified_ns = status.st_mtim.tv_sec * kSecond + status.st_mtim.tv_nsec;
    first_ns = std::min({first_ns.value_or(UINT64_MAX), birth_time_ns(path).value_or(0), modified_ns});
  }
  if (!first_ns || exists(join_path(directory, ".git"))) return ToolMark::kNone;
  size_t looks_left = 256;
  const bool is_late = holds_older_file(directory, *first_ns - std::min(*first_ns, kSetUpTime), looks_left);
  return is_late ? ToolMark::kLate : ToolMark::kFirst;
}

Directories::Directories(const Policy& policy, WorkTrees& repositories,
                         std::function<bool(Repository&)> speaks)
    : policy_(policy),
      repositories_(repositories),
      speaks_(std::move(speaks)),
      judges_tools_(policy.filesystem.gitignored == PathClass::kLenient) {}

Directories::Kind Directories::judge(const std::string& directory, bool is_new, ToolMark mark) {
  const auto names_it = [&](const Rule& rule) { return glob_matches(rule.text, name_of(directory)); };
  const bool marked = mark != ToolMark::kNone;
  const bool is_output = std::ranges::any_of(policy_.filesystem.outputs, names_it);
  const bool may_be_output = is_output || std::ranges::any_of(policy_.filesystem.ignored_outputs, names_it);
  if (!marked && (!may_be_output || exists(join_path(directory, ".git")))) return {};
  const auto repository = repositories_.around(directory);
  const bool has_rules = repository && speaks_(*repository);
  const bool is_ignored = has_rules && (repository->at_first().ignores(directory, true) ||
                                        (is_new && repository->ignores_since(directory, true)));
  if (!marked && !is_output) return is_ignored ? Kind{PathClass::kUncounted, Ground::kIgnoredOutput} : Kind();
  const Ground ground = marked ? Ground::kToolMade : Ground::kOutput;
  if (!has_rules) return {PathClass::kUncounted, ground};
  if (is_ignored) {
    // As after `python3 -m venv data`.
    if (mark == ToolMark::kLate && !is_output) return {};
    // People keep results in an `out` that was there before.
    const bool disposable =
        (mark == ToolMark::kFirst || is_new) && policy_.filesystem.spares_tool_directories;
    return {disposable ? PathClass::kScratch : PathClass::kUncounted, ground};
  }
  if (!marked || repository->at_first().tracks(directory)) return {};
  // mypy, pytest, ruff and uv put a .gitignore of `*` inside, which leaves the directory itself unignored.
  const bool is_free = is_new || repository->at_first().ignores(join_path(directory, "any name"), false);
  return {is_free ? PathClass::kUncounted : PathClass::kLenient, ground};
}

Directories::Entry& Directories::entry_of(std::string_view directory) {
  if (const auto found = entries_.find(directory); found != entries_.end()) return found->second;
  const std::string path(directory);
  const bool is_new = !exists(path);
  const bool is_gits = (path + "/").find("/.git/", policy_.workspace.size()) != std::string::npos;
  const Kind kind =
      is_gits ? Kind() : judge(path, is_new, is_new ? ToolMark::kNone : tool_mark_in(policy_, path));
  return entries_.emplace(path, Entry{kind, is_new, is_new, !is_new && exists(join_path(path, ".git"))})
      .first->second;
}

Directories::Kind Directories::kind_beneath(std::string_view directory) {
  if (!lies_beneath(directory, policy_.workspace)) return {};
  const Kind above = kind_beneath(parent_of(directory));
  // Beside copies of libraries, people keep forks of them.
  if (above.ground == Ground::kIgnoredOutput && entry_of(directory).is_work_tree) return {};
  if (!is_counted(above.path_class)) return above;
  const Kind own = entry_of(directory).kind;
  return own.path_class > above.path_class ? own : above;
}

Directories::Kind Directories::kind_of(std::string_view path, bool is_directory) {
  if (!judges_tools_) return {};
  const std::lock_guard lock(mutex_);
  return kind_beneath(is_directory ? path : parent_of(path));
}

bool Directories::is_tracked(std::string_view directory) {
  const std::lock_guard lock(mutex_);
  if (const auto found = tracked_.find(directory); found != tracked_.end()) return found->second;
  const auto repository = repositories_.around(directory);
  return tracked_[std::string(directory)] = repository && repository->at_first().tracks(directory);
}

void Directories::before_change(const Action& action) {
  const std::lock_guard lock(mutex_);
  const Target& target = action.target;
  const bool makes = action.op == Op::kCreate;
  if (makes && action.makes == FileKind::kDirectory) {
    // A checkout makes a directory for files that git is about to track.
    if (!action.by_git) return;
    if (is_guess(target)) tracked_[std::string(target.path)] = true;
    if (judges_tools_ && is_counted(kind_beneath(parent_of(target.path)).path_class) &&
        entry_of(target.path).is_new)
      entry_of(target.path) = {};
  } else if (makes && action.makes == FileKind::kFile) {
    note_file(target.path, true);
  } else if (has_destination(action.op)) {
    if (action.op == Op::kRename && target.kind == FileKind::kDirectory) note_move(action);
    note_file(action.destination.path, false);
  }
}

// A tool marks its directory first. A mark among other files, as `cmake .` leaves one, shows nothing.
void Directories::note_file(std::string_view path, bool is_made) {
  const std::string_view name = name_of(path);
  const std::string_view parent = parent_of(path);
  if (!judges_tools_ || name == ".gitignore" || !lies_beneath(parent, policy_.workspace) ||
      !is_counted(kind_beneath(parent).path_class)) {
    return;
  }
  const auto is_it = [&](const Rule& mark) { return mark.text == name; };
  if (is_made && entry_of(parent).is_bare && std::ranges::any_of(policy_.filesystem.tool_marks, is_it))
    entry_of(parent).kind = judge(std::string(parent), true, ToolMark::kFirst);
  for (std::string_view above = parent; above != policy_.workspace; above = parent_of(above))
    entry_of(above).is_bare = false;
}

// A directory keeps its kind under a new name.
void Directories::note_move(const Action& action) {
  const Target& from = action.target;
  const Target& to = action.destination;
  if (to.exists()) return;
  if (is_guess(from) && is_guess(to) && name_of(from.path) == name_of(to.path) && is_tracked(from.path))
    tracked_[std::string(to.path)] = true;
  const auto is_judged = [&](const Target& end) {
    return end.match.path_class == PathClass::kGuarded && lies_beneath(end.path, policy_.workspace) &&
           is_counted(kind_beneath(parent_of(end.path)).path_class);
  };
  if (!judges_tools_ || !is_judged(from) || !is_judged(to)) return;
  const Entry source = entry_of(from.path);
  Entry& destination = entry_of(to.path);
  destination.is_bare = false;
  // Tools fill a directory under another name first.
  const bool takes_its_place = source.is_new && destination.kind.path_class > source.kind.path_class;
  if (destination.is_new && !takes_its_place) destination = {source.kind, source.is_new};
}

}  // namespace berm
