#include "launcher/guards/commands/git_guard.h"

#include <fcntl.h>
#include <unistd.h>

#include "launcher/base/events/secrets.h"
#include "launcher/base/printing/diagnostics.h"
#include "launcher/gate/settled_file.h"
#include "launcher/guards/commands/git_keys.h"
#include "launcher/guards/commands/programs.h"
#include "launcher/guards/hooks/lfs_push.h"
#include "policy/commands/grammar.h"
#include "policy/git/config.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t kLargestConfig = 16 << 20;

Refusal refusal(const std::string& reason, const char* advice) {
  return {.rule = RuleKey::kGuardConfig, .reason = "git.guard_config " + reason, .advice = advice};
}

Refusal unchecked_config() {
  return refusal("cannot check a config that is changed this way.", "Use `git config` or `git remote`.");
}

bool has(std::string_view directory, std::string_view name) {
  return faccessat(AT_FDCWD, join_path(directory, name).c_str(), F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Removes core.hooksPath from the entries, and returns the value in force.
std::string take_hooks_path(std::vector<GitConfigEntry>& entries) {
  std::string value;
  std::erase_if(entries, [&](const GitConfigEntry& entry) {
    if (entry.key == "core.hookspath") value = entry.value;
    return entry.key == "core.hookspath";
  });
  return value;
}

std::string values_text(const std::vector<GitConfigEntry>& entries, const std::string& key) {
  std::vector<std::string> values;
  for (const GitConfigEntry& entry : entries) {
    if (entry.key == key) values.push_back("\"" + escaped(mask_text(entry.value)) + "\"");
  }
  return values.empty() ? "It would be unset." : "It would be " + join(values, " and ") + ".";
}

}  // namespace

std::optional<Refusal> GitGuard::compare(const Change& change, const std::string& source,
                                         const std::string& config) {
  const auto text = read_settled_file(source, kLargestConfig);
  if (!text) return unchecked_config();
  auto entries = text->size() < kLargestConfig ? parse_git_config(*text) : std::nullopt;
  if (!entries)
    return refusal("cannot read the new file as a git config.", "Use `git config` or `git remote`.");
  std::vector<GitConfigEntry> old = read_git_config_file(config);
  const auto leave_out = [&](const std::string& key) {
    for (auto* list : {&old, &*entries})
      std::erase_if(*list, [&](const GitConfigEntry& entry) { return entry.key == key; });
  };
  for (const Allowance& allowance : rulebook_.current().policy.allowances) {
    if (allowance.kind == Allowance::Kind::kGitSetting) leave_out(allowance.value);
  }
  const bool leaves_hooks = hooks_ != nullptr && change.action.target.kind != FileKind::kDirectory;
  const std::string hooks_before = leaves_hooks ? take_hooks_path(old) : "";
  const std::string hooks_after = leaves_hooks ? take_hooks_path(*entries) : "";
  const bool is_submodule = contains(config, "/modules/");
  if (const auto key = harmful_difference(old, *entries, is_submodule)) {
    Refusal found =
        refusal("lets only harmless keys change, and " + escaped(*key) + " is not known to be one.",
                "Set it for one command with `git -c KEY=VALUE`.");
    found.mend = {Allowance::Kind::kGitSetting, *key};
    found.reason += " " + values_text(*entries, *key);
    leave_out(*key);
    // A yes lets the whole file through, so the person must have been shown all that changes.
    found.ask =
        leaves_hooks && hooks_before == hooks_after && !harmful_difference(old, *entries, is_submodule);
    return found;
  }
  return hooks_before == hooks_after ? std::nullopt
                                     : hooks_->review_setting(change, parent_of(config), hooks_after);
}

// Found before the first change to a file that could alter it.
const std::optional<GitLayout>& GitGuard::layout() {
  std::call_once(found_, [this] { layout_ = find_git_layout(workspace_); });
  return layout_;
}

bool GitGuard::is_own(std::string_view directory) {
  const std::optional<GitLayout>& own = layout();
  return own && (directory == own->git_dir || directory == own->common_dir);
}

bool GitGuard::is_git_directory(std::string_view directory) {
  if (name_of(directory) == ".git" || is_own(directory)) return true;
  // These are filled in an order of git's choosing, and a branch may be called "config".
  const std::optional<GitLayout>& own = layout();
  const std::string path = own && is_within(directory, own->common_dir)
                               ? "/.git/" + std::string(relative_to(directory, own->common_dir)) + "/"
                               : std::string(directory) + "/";
  const size_t git = path.rfind("/.git/");
  const std::string_view beneath = git == std::string::npos ? "" : std::string_view(path).substr(git + 5);
  if ((beneath.starts_with("/modules/") || beneath.starts_with("/worktrees/")) &&
      !contains(beneath, "/refs/")) {
    return true;
  }
  return has(directory, "HEAD") && has(directory, "objects") && has(directory, "refs");
}

GitGuard::Role GitGuard::role_of(std::string_view path) {
  const std::string_view name = name_of(path);
  if (name == ".git") {
    layout();
    return Role::kPointer;
  }
  const bool is_config = name == "config" || name == "config.worktree";
  if ((!is_config && name != "commondir" && name != "gitdir") || !is_git_directory(parent_of(path))) {
    return Role::kNone;
  }
  return is_config ? Role::kConfig : Role::kPointer;
}

std::optional<Refusal> GitGuard::review_config(const Change& change, bool arrives) {
  const Action& action = change.action;
  const std::string path(arrives ? action.destination.path : action.target.path);
  const std::string_view directory = parent_of(path);
  if (arrives)
    return action.op == Op::kRename ? compare(change, std::string(action.target.path), path)
                                    : unchecked_config();
  if (action.op == Op::kDelete || action.op == Op::kRename) {
    if (!is_own(directory)) return std::nullopt;
    return refusal("keeps the config of the workspace's repository.", "Leave it where it is.");
  }
  // Copying a repository, or making one with a library, writes its first config in place.
  const std::optional<GitLayout>& own = layout();
  const bool is_foreign = !own || !is_within(directory, own->common_dir);
  if (action.op != Op::kCreate || action.makes != FileKind::kFile || !is_foreign) return unchecked_config();
  const std::lock_guard lock(mutex_);
  unseen_.insert(path);
  return std::nullopt;
}

// A directory that becomes a git directory brings its config along.
std::optional<Refusal> GitGuard::review_directory(const Change& change) {
  const Action& action = change.action;
  if (action.op == Op::kExchange) {
    if (!is_git_directory(action.target.path) && !is_git_directory(action.destination.path))
      return std::nullopt;
    return unchecked_config();
  }
  if (!is_git_directory(action.destination.path)) return std::nullopt;
  // `git submodule absorbgitdirs` moves a repository that was guarded where it stood.
  if (name_of(action.target.path) == ".git" && !is_own(action.destination.path)) return std::nullopt;
  // A work tree's entry may be set aside among the others, as Claude Code does before it deletes one. Only
  // git has written its pointers, and every config that they could then lead to is guarded too.
  const std::string_view entries = parent_of(action.target.path);
  const bool is_set_aside = name_of(entries) == "worktrees" && is_git_directory(entries) &&
                            is_within(action.destination.path, entries);
  if (has(action.target.path, "commondir") ? !is_set_aside : name_of(action.destination.path) == "worktrees")
    return unchecked_config();
  for (const char* name : {"config", "config.worktree"}) {
    if (!has(action.target.path, name)) continue;
    auto found =
        compare(change, join_path(action.target.path, name), join_path(action.destination.path, name));
    if (found) return found;
  }
  return std::nullopt;
}

// git writes its pointer files in place, so all that can be known is who is writing.
std::optional<Refusal> GitGuard::review_pointer(const Caller& caller, std::string_view path) {
  const auto subcommand =
      running_git_subcommand(rulebook_.current().image, processes_.program_of(caller.pid).get());
  const bool fits = name_of(path) == ".git" || name_of(parent_of(parent_of(path))) == "worktrees";
  if (fits && subcommand &&
      is_among(*subcommand,
               "worktree|submodule--helper|clone|init|mv|rm|checkout|switch|reset|read-tree|restore")) {
    return std::nullopt;
  }
  return refusal("lets only git itself say where a repository is.", "Use `git worktree` or `git submodule`.");
}

std::optional<Refusal> GitGuard::review(Change& change) {
  const Action& action = change.action;
  if (action.op == Op::kMetadata) return std::nullopt;
  const Role role = role_of(action.target.path);
  const bool is_directory =
      (action.op == Op::kCreate ? action.makes : action.target.kind) == FileKind::kDirectory;
  if (is_directory) return has_destination(action.op) ? review_directory(change) : std::nullopt;

  std::optional<Refusal> found;
  if (role == Role::kConfig) found = review_config(change, false);
  if (role == Role::kPointer && action.op != Op::kDelete && action.op != Op::kRename) {
    found = review_pointer(change.caller, action.target.path);
  }
  if (found || !has_destination(action.op)) return found;
  const Role next = role_of(action.destination.path);
  if (next == Role::kConfig) return review_config(change, true);
  return next == Role::kPointer ? review_pointer(change.caller, action.destination.path) : std::nullopt;
}

std::optional<Refusal> GitGuard::review(Exec& exec) {
  return review_lfs_push(exec, rulebook_.current().image);
}

void GitGuard::end() {
  const std::lock_guard lock(mutex_);
  for (const std::string& path : unseen_) {
    if (const auto key = harmful_difference({}, read_git_config_file(path), contains(path, "/modules/"))) {
      log_warning(escaped(relative_to(path, workspace_)) + " was written in this run and sets " +
                  escaped(*key) + "; read it before you run git there");
    }
  }
}

}  // namespace berm
