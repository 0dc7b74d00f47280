#include "policy/compile/git_rules.h"

#include <algorithm>

#include "policy/compile/scratch_rules.h"
#include "policy/git/config.h"
#include "policy/git/ignore.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

class GitRules {
 public:
  GitRules(Draft& draft, PathRuleBuilder& builder)
      : draft_(draft), builder_(builder), origin_(draft.origins.at("preset.git_directory")) {}

  void add_all(const std::optional<GitLayout>& repository) {
    const std::string own = join_path(draft_.workspace, ".git");
    const bool writable = draft_.preset.git_directory != PathClass::kReadOnly;
    if (builder_.resolver().resolve(own).real == own &&
        !(repository && repository->work_tree == draft_.workspace)) {
      add_git_directory(own);
    }
    repository ? add_repository(*repository) : add_scratch_rules(draft_, nullptr, "", builder_);
    if (!writable) return add(PathClass::kReadOnly, draft_.workspace, "**/.git");
    // Repositories further down. The `*` leaves the workspace's own to the rules above.
    add_hooks(draft_.workspace, "*/**/.git/");
    add_hooks(draft_.workspace, "*/**/.git/modules/**/");
  }

  void add_repository(const GitLayout& layout) {
    if (layout.confirmed) {
      add_git_directory(layout.common_dir);
    } else if (is_changeable(draft_.preset.git_directory) &&
               !is_changeable(builder_.literal_class(layout.common_dir))) {
      draft_.warnings.push_back("the git directory " + escaped(layout.common_dir) +
                                " does not name this work tree as its own, so it stays read-only. Run "
                                "`git worktree repair`, or add it to filesystem.uncounted");
    }
    // Each of these would let a run send a later git to other hooks and another config.
    if (layout.pointer) protect(join_path(layout.work_tree, ".git"), false);
    if (layout.git_dir != layout.common_dir) {
      protect(join_path(layout.git_dir, "commondir"));
      protect(join_path(layout.git_dir, "gitdir"));
    }
    protect_hooks(join_path(layout.common_dir, "hooks"), layout);
    const GitConfig config(layout);
    for (const std::string& file : config.included) protect(file);
    for (const GitConfigEntry& entry : config.entries) {
      if (entry.key != "core.hookspath" || entry.value.empty()) continue;
      protect_hooks(git_config_path(entry.value, layout.work_tree), layout);
    }
    GitIgnore ignore(layout, config);
    add_scratch_rules(draft_, &ignore, layout.work_tree, builder_);
  }

 private:
  void add(PathClass path_class, const std::string& base, const std::string& glob = "", uint8_t flags = 0) {
    const std::string path = glob.empty() ? base : join_path(base, glob);
    builder_.append({path_class, base, glob, static_cast<uint8_t>(flags | kRuleGit),
                     std::string(relative_to(path, draft_.workspace)), origin_});
  }

  void add_git_directory(const std::string& directory) {
    add(draft_.preset.git_directory, directory);
    if (!is_changeable(builder_.literal_class(directory))) return;
    protect(join_path(directory, "commondir"));
    for (const char* glob : {"", "modules/**/", "worktrees/*/modules/**/"}) add_hooks(directory, glob);
  }

  // `git init` and `git clone` make the directory and fill it with samples, which git never runs.
  void add_hooks(const std::string& base, const std::string& glob) {
    if (draft_.git.ask_hooks) return;
    const std::string parent = glob.empty() ? join_path(base, "hooks") : base;
    const std::string hooks = glob.empty() ? "" : glob + "hooks";
    add(PathClass::kReadOnly, parent, hooks, kRuleMayMakeDirectory);
    add(PathClass::kUncounted, parent, hooks + (glob.empty() ? "*.sample" : "/*.sample"));
  }

  // Under `git.hooks: ask` a guard sees to the repository's own, but it never hears of scratch.
  void protect_hooks(const std::string& path, const GitLayout& layout) {
    const std::string real = builder_.resolver().resolve(path).real;
    const bool is_own = is_within(real, layout.work_tree) || is_within(real, layout.common_dir);
    const bool is_seen = is_recorded(builder_.literal_class(real)) &&
                         std::ranges::none_of(draft_.filesystem.rules, [&](const PathRule& rule) {
                           return rule.path_class == PathClass::kScratch && rule.glob.starts_with("**/") &&
                                  (real + "/").find(rule.glob.substr(2) + "/") != std::string::npos;
                         });
    if (!draft_.git.ask_hooks || !is_own || !is_seen) protect(path, true, kRuleMayMakeDirectory);
  }

  // Makes a path read-only where it could have changed. That reopens nothing that is denied.
  void protect(const std::string& path, bool with_target = true, uint8_t flags = 0) {
    const Resolver::Place place = builder_.resolver().resolve(path);
    const auto hold = [&](const std::string& real) {
      if (real == "/dev/null" || is_within(draft_.workspace, real)) return;
      if (is_changeable(builder_.literal_class(real))) add(PathClass::kReadOnly, real, "", flags);
    };
    hold(place.name);
    if (with_target) hold(place.real);
  }

  Draft& draft_;
  PathRuleBuilder& builder_;
  Origin origin_;
};

}  // namespace

void add_git_rules(Draft& draft, const std::optional<GitLayout>& repository, PathRuleBuilder& builder) {
  if (draft.preset.git_directory != PathClass::kDeny) GitRules(draft, builder).add_all(repository);
}

}  // namespace berm
