#include "launcher/records/journal/repositories.h"

#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Part = Repositories::Part;

bool is_git_directory(View& view, const std::string& directory) {
  return view.look(join_path(directory, "HEAD")).state.is_leaf() &&
         view.look(join_path(directory, "objects")).state.exists() &&
         view.look(join_path(directory, "refs")).state.exists();
}

// The first telling name decides, as a branch may be called "objects".
Repositories::Part part_of(std::string_view relative) {
  const std::vector<std::string> names = split(relative, '/');
  for (size_t i = 0; i < names.size(); ++i) {
    const std::string& name = names[i];
    if (name == "modules" || name == "worktrees") ++i;
    if (name == "logs") return Part::kOther;
    if (name == "objects") return Part::kObjects;
    if (name == "hooks" || name == "config" || name == "config.worktree") return Part::kSettings;
    if (name == "refs" || name == "reftable" || name == "packed-refs" || name == "HEAD" || name == "index") {
      return Part::kRefs;
    }
  }
  return Part::kOther;
}

}  // namespace

const Repositories::Location& Repositories::enclosing(const std::string& directory) {
  if (const auto found = directories_.find(directory); found != directories_.end()) return found->second;
  Location location = directory == "/" ? Location() : enclosing(std::string(parent_of(directory)));
  if (location.directory.empty()) {
    const bool was = is_git_directory(then_, directory);
    if (was || is_git_directory(now_, directory)) {
      // One that the past has only half of is not new: that was a point in the middle of some command.
      location = {Part::kOther, directory,
                  !was && !then_.look(join_path(directory, "objects")).state.exists()};
    }
  }
  return directories_[directory] = std::move(location);
}

Repositories::Location Repositories::locate(const std::string& path) {
  Location location = enclosing(std::string(parent_of(path)));
  if (!location.directory.empty()) location.part = part_of(relative_to(path, location.directory));
  return location;
}

std::string Repositories::moved_on(const std::string& directory,
                                   const std::function<bool(const std::string&)>& is_restored,
                                   uint64_t since_ns) {
  // Git replaces these files whole, so their times are reliable. Those that the run changed have imprints.
  const auto is_newer = [&](const std::string& path) {
    return !is_restored(path) && now_.look(path).state.modified_ns >= static_cast<int64_t>(since_ns);
  };
  if (std::string packed = join_path(directory, "packed-refs"); is_newer(packed)) return packed;
  std::vector<std::string> work_trees{directory};
  const std::string linked = join_path(directory, "worktrees");
  for (const std::string& name : now_.names_in(linked)) work_trees.push_back(join_path(linked, name));

  for (const std::string& work_tree : work_trees) {
    std::string head = join_path(work_tree, "HEAD");
    const File file = now_.look(head);
    constexpr std::string_view kPrefix = "ref: refs/";
    const std::string text = file.state.size < 4096 ? disk_.read(file).value_or("") : "";
    std::string branch;
    if (text.starts_with(kPrefix) && text.find("..") == std::string::npos) {
      branch = join_path(directory, "refs/" + text.substr(kPrefix.size(), text.find('\n') - kPrefix.size()));
    }
    if (!is_restored(head) && !is_restored(branch) && !is_restored(join_path(work_tree, "index"))) {
      continue;
    }
    if (is_newer(head)) return head;
    if (!branch.empty() && branch.size() < 255 && is_newer(branch)) return branch;
    // With reftables, HEAD and every branch are in the tables that these files list.
    for (const std::string& owner : {work_tree, directory}) {
      if (std::string tables = join_path(owner, "reftable/tables.list"); is_newer(tables)) return tables;
    }
  }
  return "";
}

}  // namespace berm
