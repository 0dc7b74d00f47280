#include "policy/compile/scratch_rules.h"

#include <dirent.h>

#include "policy/price/directories.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {
namespace {

// A preset's `**/venv` is a guess that holds only where git tracks nothing.
void check_guesses(Draft& draft, GitIgnore* ignore, PathRuleBuilder& builder) {
  std::vector<PathRule> certain;
  for (PathRule& rule : draft.filesystem.rules) {
    if (!rule.origin.preset || rule.path_class != PathClass::kScratch || rule.base != draft.workspace ||
        !rule.glob.starts_with("**/")) {
      continue;
    }
    rule.flags |= kRuleUnlessTracked;
    const std::string path = join_path(rule.base, name_of(rule.glob));
    if (builder.literal_class(path) != PathClass::kDeny &&
        (ignore == nullptr || ignore->tracks_if_quick(path) == false))
      certain.push_back({PathClass::kScratch, path, "", 0, rule.text, rule.origin});
  }
  for (PathRule& rule : certain) builder.append(std::move(rule));
}

class IgnoredDirectories {
 public:
  IgnoredDirectories(Draft& draft, GitIgnore& ignore, PathRuleBuilder& builder)
      : draft_(draft), ignore_(ignore), builder_(builder) {}

  void add_all() {
    for (const Rule& rule : draft_.preset.scratch_if_ignored) add(rule.text, rule.origin);
    if (draft_.filesystem.gitignored != PathClass::kLenient) return;
    for (const Rule& rule : draft_.filesystem.outputs) {
      if (rule.text.find_first_of("*?") == std::string::npos && is_ignored(path_of(rule.text)) &&
          !builder_.resolver().resolve(path_of(rule.text)).exists) {
        add(rule.text, rule.origin);
      }
    }
    if (draft_.filesystem.tool_marks.empty()) return;
    for (const DirectoryEntry& entry :
         list_directory(draft_.workspace).value_or(std::vector<DirectoryEntry>())) {
      if (entry.type == DT_DIR && is_ignored(path_of(entry.name)) &&
          tool_mark_in(draft_, path_of(entry.name)) == ToolMark::kFirst)
        add(entry.name, draft_.filesystem.tool_marks.front().origin);
    }
  }

 private:
  std::string path_of(const std::string& name) const { return join_path(draft_.workspace, name); }

  bool is_ignored(const std::string& path) {
    return builder_.literal_class(path) == PathClass::kGuarded && ignore_.excludes(path, true);
  }

  void add(const std::string& name, const Origin& origin) {
    const std::string path = path_of(name);
    if (!is_ignored(path) || builder_.resolver().resolve(path).real != path) return;
    const std::optional<bool> tracked = ignore_.tracks_if_quick(path);
    if (tracked == true) return;
    builder_.append(
        {PathClass::kScratch, path, "", tracked.has_value() ? RuleFlag{} : kRuleUnlessTracked, name, origin});
  }

  Draft& draft_;
  GitIgnore& ignore_;
  PathRuleBuilder& builder_;
};

}  // namespace

void add_scratch_rules(Draft& draft, GitIgnore* ignore, const std::string& top, PathRuleBuilder& builder) {
  check_guesses(draft, ignore, builder);
  // Not where the user has said otherwise of everything that git ignores.
  if (ignore == nullptr || draft.filesystem.gitignored == PathClass::kGuarded) return;
  // As in a run, a repository above that tracks nothing in the workspace has no say.
  if (top == draft.workspace || ignore->tracks_if_quick(draft.workspace) == true)
    IgnoredDirectories(draft, *ignore, builder).add_all();
}

}  // namespace berm
