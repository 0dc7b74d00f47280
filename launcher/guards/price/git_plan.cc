#include "launcher/guards/price/git_plan.h"

#include <sys/stat.h>

#include <algorithm>
#include <set>
#include <utility>

#include "policy/commands/arguments.h"
#include "policy/git/repository.h"
#include "policy/support/encodings.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Paths = GitQuery::Paths;

bool is_directory(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

class Planner {
 public:
  Planner(const GitCommand& command, const GitQuery& git)
      : command_(command), git_(git), parsed_(parse_git_arguments(command)) {
    for (size_t index = 1; index < parsed_.operands.size(); ++index)
      operands_.emplace_back(parsed_.operands[index].text);
  }

  std::optional<GitPlan> plan() {
    const std::string_view name = command_.subcommand;
    // With --patch, git asks about each change itself.
    if (is_rehearsal(parsed_) || parsed_.has("patch")) return plan_;
    if (name == "reset") reset();
    if (name == "checkout") checkout();
    if (name == "switch") switch_to(operands_.empty() ? "HEAD" : target(operands_[0]));
    if (name == "restore") restore();
    if (name == "clean") clean();
    if (name == "merge") merge();
    if (name == "rebase") rebase();
    if (name == "cherry-pick" || name == "revert") pick();
    if (name == "stash") stash();
    if (name == "worktree") worktree();
    if (name == "submodule") submodule();
    if (name == "read-tree") read_tree();
    if (name == "checkout-index") checkout_index();
    return failed_ ? std::nullopt : std::optional(std::move(plan_));
  }

 private:
  template <typename List>
  List needed(std::optional<List> answer) {
    failed_ |= !answer;
    return std::move(answer).value_or(List());
  }

  std::string value_of(std::string_view option) const {
    const ParsedArguments::Option* found = parsed_.find(option);
    return found != nullptr ? std::string(found->value.value_or("")) : "";
  }

  // These give "" for a name that git does not know.
  std::string id(const std::string& name) const {
    return git_.id_of(name == "-" ? "@{-1}" : name).value_or("");
  }
  std::string target(const std::string& name) const {
    const std::string local = id(name);
    return local.empty() ? git_.id_of_remote(name).value_or("") : local;
  }

  std::string absolute(const std::string& path) const {
    return path.starts_with('/') ? path : join_path(git_.directory(), path);
  }

  // Where git fails to compare, as with no commit yet, the command has little to work on either.
  void touch(const std::optional<Paths>& paths) {
    if (paths) plan_.touched.insert(plan_.touched.end(), paths->begin(), paths->end());
  }

  void touch_between(const std::string& from, const std::string& to) {
    if (!from.empty() && !to.empty() && from != to) touch(git_.tree_changes({from, to}));
  }

  void reset() {
    const bool is_hard = parsed_.has("hard");
    if (!is_hard && !parsed_.has("keep") && !parsed_.has("merge")) return;
    const std::string commit = operands_.empty() ? "HEAD" : id(operands_[0]);
    if (!is_hard) return touch_between("HEAD", commit);
    discard(commit.empty() ? "HEAD" : commit, {}, true);
  }

  void switch_to(const std::string& commit) {
    if (commit.empty()) return;
    is_forceful(command_) ? discard(commit, {}, true) : touch_between("HEAD", commit);
  }

  void checkout() {
    const bool has_paths =
        parsed_.has("pathspec-from-file") ||
        (parsed_.separator ? *parsed_.separator <= operands_.size() : operands_.size() > 1);
    std::string commit;
    if (!operands_.empty() && parsed_.separator != 1)
      commit = has_paths ? id(operands_[0]) : target(operands_[0]);
    if (!has_paths && (operands_.empty() || !commit.empty()))
      return switch_to(operands_.empty() ? "HEAD" : commit);
    if (!commit.empty()) operands_.erase(operands_.begin());
    discard_paths(commit, !commit.empty());
  }

  void restore() {
    const bool resets_index = parsed_.has("staged");
    if (resets_index && !parsed_.has("worktree")) return;
    discard_paths(parsed_.has("source") ? id(value_of("source")) : resets_index ? "HEAD" : "", resets_index);
  }

  void discard_paths(const std::string& commit, bool resets_index) {
    // What such a list names cannot be read from here.
    if (parsed_.has("pathspec-from-file")) failed_ = true;
    if (operands_.empty()) return;
    discard(commit, operands_, resets_index);
    plan_.names_files = std::ranges::none_of(operands_, [&](const std::string& pathspec) {
      return pathspec.find_first_of(":*?[") != std::string::npos || is_directory(absolute(pathspec));
    });
  }

  // The files that the pathspecs match become those of `commit`, or with none those of the index.
  void discard(const std::string& commit, const Paths& pathspecs, bool resets_index) {
    plan_.discards = true;
    std::set<std::string> unchanged;
    Paths tracked;
    Paths submodules;
    for (GitQuery::Tracked& file : needed(git_.tracked(pathspecs))) {
      if (file.unchanged) {
        unchanged.insert(file.path);
      } else if (struct stat status{}; lstat(file.path.c_str(), &status) == 0) {
        (S_ISDIR(status.st_mode) ? submodules : plan_.touched).push_back(file.path);
      }
      tracked.push_back(std::move(file.path));
    }
    if (!commit.empty()) touch(git_.index_against(commit, pathspecs));
    for (const std::string& path : plan_.touched) note_overwritten(path, unchanged);
    if (!submodules.empty() && recurses()) {
      for (const std::string& top : submodules) note_tracked_in(top);
    }
    if (resets_index) note_staged(git_.index_against("HEAD", pathspecs, "AMT").value_or(tracked), commit);
  }

  bool recurses() const {
    if (parsed_.has("no-recurse-submodules")) return false;
    const auto layout = find_git_layout(git_.directory());
    if (!layout || parsed_.has("recurse-submodules")) return layout.has_value();
    GitConfig config(*layout);
    for (std::string_view value : command_.settings) {
      const bool has_value = value.find('=') != std::string_view::npos;
      const std::string key = lower_case(std::string(take_until(value, '=')));
      config.entries.push_back({key, has_value ? std::string(value) : "true"});
    }
    return config.is_true("submodule.recurse");
  }

  void note_tracked_in(const std::string& submodule_top) {
    auto layout = git_layout_at(submodule_top);
    if (!layout) return;
    Repository repository(std::move(*layout));
    note_overwritten(submodule_top);
    std::erase_if(plan_.overwritten, [&](const std::string& path) {
      return is_within(path, submodule_top) && (name_of(path) == ".git" || !repository.tracks_now(path));
    });
  }

  void note_overwritten(const std::string& root, const std::set<std::string>& unchanged = {}) {
    for (Paths left = {root}; !left.empty();) {
      const std::string path = std::move(left.back());
      left.pop_back();
      struct stat status {};
      if (unchanged.contains(path) || lstat(path.c_str(), &status) != 0) continue;
      if (!S_ISDIR(status.st_mode)) {
        plan_.overwritten.push_back(path);
        continue;
      }
      for (const DirectoryEntry& entry : needed(list_directory(path)))
        left.push_back(join_path(path, entry.name));
    }
  }

  // A staged file's blob outlives a reset, but nothing names it any more.
  void note_staged(Paths staged, const std::string& commit) {
    const auto drop_those_in = [&](const std::string& tree) {
      auto differing = staged.empty() || tree.empty() ? std::nullopt : git_.index_against(tree, {}, "AMT");
      if (!differing) return;
      std::ranges::sort(*differing);
      std::erase_if(staged,
                    [&](const std::string& path) { return !std::ranges::binary_search(*differing, path); });
    };
    if (staged.empty()) return;
    drop_those_in("refs/stash^2");
    plan_.is_stashed = staged.empty();
    for (const char* tree : {"refs/stash", "AUTO_MERGE", "MERGE_HEAD", "CHERRY_PICK_HEAD", "ORIG_HEAD"})
      drop_those_in(tree);
    drop_those_in(commit);
    plan_.unsaved = std::move(staged);
  }

  void clean() {
    plan_.discards = true;
    plan_.touched = needed(git_.cleaned_by(command_));
    for (const std::string& path : plan_.touched) note_overwritten(path);
  }

  bool resumes() const {
    return parsed_.has("continue") || parsed_.has("abort") || parsed_.has("skip") || parsed_.has("quit");
  }

  void touch_news_of(const std::string& commit) {
    if (!commit.empty()) touch(git_.tree_changes({"--merge-base", "HEAD", commit}));
  }

  void merge() {
    if (resumes()) return;
    for (const std::string& name : operands_.empty() ? Paths{"@{upstream}"} : operands_)
      touch_news_of(id(name));
  }

  // It checks out the new base, and then makes the branch's own changes again.
  void rebase() {
    if (resumes() || parsed_.has("edit-todo") || parsed_.has("show-current-patch")) return;
    if (operands_.size() > 1) touch_between("HEAD", id(operands_[1]));
    const std::string base = id(parsed_.has("onto") ? value_of("onto")
                                : operands_.empty() ? "@{upstream}"
                                                    : operands_[0]);
    const size_t before = plan_.touched.size();
    touch_news_of(base);
    if (plan_.touched.size() > before) touch_between("HEAD", base);
  }

  void pick() {
    for (const std::string& name : operands_) {
      if (const size_t dots = name.find(".."); dots != std::string::npos) {
        touch_between(id(name.substr(0, dots)), id(dots + 2 == name.size() ? "HEAD" : name.substr(dots + 2)));
      } else if (const std::string commit = id(name); !commit.empty()) {
        touch(git_.tree_changes({commit}));
      }
    }
  }

  void stash() {
    const std::string verb = operands_.empty() || parsed_.separator == 1 ? "" : operands_[0];
    if (is_among(verb, "pop|apply")) {
      const std::string name = operands_.size() > 1 ? operands_[1] : "0";
      const bool is_number = name.find_first_not_of("0123456789") == std::string::npos;
      const std::string commit = id(is_number ? "stash@{" + name + "}" : name);
      if (!commit.empty()) touch_between(commit + "^", commit);
    } else if (verb.empty() || is_among(verb, "push|save")) {
      const Paths pathspecs(verb == "save" ? operands_.end() : operands_.begin() + (verb.empty() ? 0 : 1),
                            operands_.end());
      touch(git_.index_against("HEAD", pathspecs));
      for (const GitQuery::Tracked& file : needed(git_.tracked(pathspecs))) {
        if (!file.unchanged && !is_directory(file.path)) note_overwritten(file.path);
      }
    }
  }

  // git would forget the work tree even if it could not remove it.
  void worktree() {
    if (operands_.size() < 2 || operands_[0] != "remove" || !is_directory(absolute(operands_[1]))) return;
    const std::string top = real_path(absolute(operands_[1]));
    plan_.touched.push_back(top);
    // git removes only a linked work tree, whose .git is a file.
    if (parsed_.has("force") && !is_directory(join_path(top, ".git"))) clear_away(top);
  }

  void submodule() {
    if (operands_.empty() || operands_[0] != "deinit" || !(parsed_.has("f") || parsed_.has("force"))) return;
    const Paths pathspecs = parsed_.has("all") ? Paths{":/"} : Paths(operands_.begin() + 1, operands_.end());
    if (pathspecs.empty()) return;
    for (const GitQuery::Tracked& file : needed(git_.tracked(pathspecs))) {
      if (!file.unchanged && is_directory(file.path)) clear_away(file.path);
    }
  }

  // The repository itself is kept elsewhere.
  void clear_away(const std::string& top) {
    plan_.discards = plan_.clears_work_tree = true;
    note_overwritten(top, {join_path(top, ".git")});
  }

  void read_tree() {
    if (!parsed_.has("reset") || !parsed_.has("u") || operands_.size() != 1) return;
    if (const std::string tree = id(operands_[0]); !tree.empty()) discard(tree, {}, true);
  }

  void checkout_index() {
    if ((parsed_.has("f") || parsed_.has("force")) && (parsed_.has("a") || parsed_.has("all")) &&
        !parsed_.has("prefix") && !parsed_.has("temp")) {
      discard("", {"."}, false);
    }
  }

  const GitCommand& command_;
  const GitQuery& git_;
  const ParsedArguments parsed_;
  Paths operands_;  // after the subcommand
  GitPlan plan_;
  bool failed_ = false;
};

}  // namespace

std::vector<std::string> GitPlan::losses(const std::function<bool(const std::string&)>& is_lost) const {
  std::set<std::string> lost(unsaved.begin(), unsaved.end());
  for (const std::string& path : overwritten) {
    if (!lost.contains(path) && is_lost(path)) lost.insert(path);
  }
  return {lost.begin(), lost.end()};
}

bool changes_work_tree(const GitCommand& command) {
  return is_among(command.subcommand,
                  "reset|checkout|switch|restore|clean|merge|rebase|cherry-pick|revert|stash|worktree|"
                  "submodule|read-tree|checkout-index");
}

bool is_forceful(const GitCommand& command) {
  const std::string_view name = command.subcommand;
  const ParsedArguments parsed = parse_git_arguments(command);
  if (is_rehearsal(parsed)) return false;
  return name == "clean" || (name == "reset" && parsed.has("hard")) ||
         (is_among(name, "checkout|switch") && (parsed.has("force") || parsed.has("discard-changes")));
}

std::optional<GitPlan> plan_of(const GitCommand& command, const GitQuery& git) {
  return Planner(command, git).plan();
}

}  // namespace berm
