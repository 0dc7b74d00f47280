#include "launcher/guards/hooks/hook_places.h"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>

#include "policy/commands/grammar.h"
#include "policy/git/config.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

bool has(std::string_view directory, std::string_view name) {
  return access(join_path(directory, name).c_str(), F_OK) == 0;
}

// The end of the first name in `path` that is `name` and ends after `from`, or npos.
size_t end_of_name(std::string_view path, std::string_view name, size_t from = 0) {
  for (size_t at = path.find(name, from); at != std::string_view::npos; at = path.find(name, at + 1)) {
    const size_t end = at + name.size();
    if (at > 0 && path[at - 1] == '/' && (end == path.size() || path[end] == '/')) return end;
  }
  return std::string_view::npos;
}

}  // namespace

bool is_hook_name(std::string_view name) {
  return is_among(
      name,
      "applypatch-msg|pre-applypatch|post-applypatch|pre-commit|pre-merge-commit|prepare-commit-msg|"
      "commit-msg|post-commit|pre-rebase|post-checkout|post-merge|pre-push|pre-receive|update|"
      "proc-receive|post-receive|post-update|reference-transaction|push-to-checkout|pre-auto-gc|"
      "post-rewrite|sendemail-validate|fsmonitor-watchman|p4-changelist|p4-prepare-changelist|"
      "p4-post-changelist|p4-pre-submit|post-index-change");
}

bool is_inert(std::string_view name) {
  return name.ends_with(".sample") || name.ends_with(".md") || name == ".gitignore";
}

std::string hooks_directory(const GitLayout& layout) {
  const std::string set = GitConfig(layout).get("core.hookspath").value_or("");
  return real_path(set.empty() ? join_path(layout.common_dir, "hooks")
                               : git_config_path(set, layout.work_tree));
}

std::string hooks_root(const std::string& directory) {
  return name_of(directory) == "_" ? std::string(parent_of(directory)) : directory;
}

HookPlaces::HookPlaces(const std::string& workspace) : own_(find_git_layout(workspace)) {
  if (!own_) return;
  const std::string directory = hooks_directory(*own_);
  if (const std::string root = hooks_root(directory); !is_within(workspace, root)) add(root);
  for (const DirectoryEntry& entry : list_directory(directory).value_or(std::vector<DirectoryEntry>())) {
    if (entry.type == DT_LNK && is_hook_name(entry.name))
      roots_.insert(real_path(join_path(directory, entry.name)));
  }
}

void HookPlaces::add(const std::string& root) {
  const std::lock_guard lock(mutex_);
  roots_.insert(root);
  if (!own_ || !is_within(root, own_->common_dir)) names_.emplace(name_of(root));
}

std::set<std::string> HookPlaces::own_roots() {
  const std::lock_guard lock(mutex_);
  return roots_;
}

bool HookPlaces::is_in_own_root(std::string_view path) {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(roots_, [&](const std::string& root) { return is_within(path, root); });
}

std::optional<HookPlaces::Place> HookPlaces::in_git_directory(std::string_view path) const {
  for (size_t end = 0; (end = end_of_name(path, "hooks", end)) != std::string_view::npos;) {
    const std::string_view root = path.substr(0, end);
    const std::string_view directory = parent_of(root);
    const bool is_own = own_ && directory == own_->common_dir;
    if (is_own || name_of(directory) == ".git" || (has(directory, "HEAD") && has(directory, "objects")))
      return Place{std::string(root), true, is_own};
  }
  return std::nullopt;
}

bool HookPlaces::may_be_configured(std::string_view path) {
  const std::lock_guard lock(mutex_);
  return is_hook_name(name_of(path)) || std::ranges::any_of(names_, [&](const std::string& name) {
           return end_of_name(path, name) != std::string_view::npos;
         });
}

std::optional<HookPlaces::Place> HookPlaces::around(std::string_view path) {
  if (auto place = in_git_directory(path)) return place;
  if (is_in_own_root(path)) {
    for (const std::string& root : own_roots()) {
      if (is_within(path, root)) return Place{root, false, true};
    }
  }
  const auto layout = may_be_configured(path) ? find_git_layout(std::string(parent_of(path))) : std::nullopt;
  if (!layout) return std::nullopt;
  const std::string directory = hooks_directory(*layout);
  const std::string root = hooks_root(directory);
  // With `core.hooksPath = .`, not every file of the project is a hook.
  if (is_within(layout->work_tree, root)) {
    return parent_of(path) == directory && is_hook_name(name_of(path))
               ? std::optional(Place{std::string(path)})
               : std::nullopt;
  }
  return is_within(path, root) ? std::optional(Place{root}) : std::nullopt;
}

}  // namespace berm
