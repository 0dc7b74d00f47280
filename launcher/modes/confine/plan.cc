#include "launcher/modes/confine/plan.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "policy/engine/matcher.h"
#include "policy/image/strength.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Access = Ruleset::Access;

class Planner {
 public:
  Planner(const Policy& policy, const Image& image, bool hides_terminals, Ruleset& ruleset, Grants& grants)
      : policy_(policy),
        image_(image),
        hides_terminals_(hides_terminals),
        ruleset_(ruleset),
        grants_(grants) {}

  CagePlan run() {
    std::set<std::string> roots;
    for (const PathRule& rule : policy_.filesystem.rules) {
      note_checks(rule);
      if (rule.path_class == PathClass::kDeny) continue;
      roots.insert(rule.base);
      // Of all that **/node_modules matches, the one at the top can be found without a walk.
      const bool any_depth =
          rule.glob.starts_with("**/") && rule.glob.find_first_of("*?", 3) == std::string::npos;
      if (any_depth && rule.path_class == PathClass::kScratch)
        roots.insert(join_path(rule.base, rule.glob.substr(3)));
    }
    // Most of a preset's paths do not exist on any one machine.
    std::erase_if(roots, [](const std::string& root) { return access(root.c_str(), F_OK) != 0; });
    for (const std::string& root : roots) grant_writing(root, Cursor(image_, root));
    for (const std::string& root : roots) grant_reading(root, Cursor(image_, root));
    for (const PathRule& rule : policy_.filesystem.rules) {
      const bool appears = may_appear_unreadable(rule);
      plan_.serves_reads |= appears;
      plan_.grows_unreadable |= appears && rule.path_class == PathClass::kLenient;
    }
    return plan_;
  }

 private:
  // Of a pattern that starts above the workspace. Most, such as `~/.netrc.*`, turn off elsewhere.
  bool reaches_workspace(const PathRule& rule) const {
    if (rule.glob.empty() || !is_within(policy_.workspace, rule.base)) return false;
    const std::vector<std::string> patterns = berm::split(rule.glob, '/');
    const std::vector<std::string> names = berm::split(relative_to(policy_.workspace, rule.base), '/');
    const auto [pattern, name] = std::ranges::mismatch(patterns, names, glob_matches);
    return pattern == patterns.end() || name == names.end() || *pattern == "**";
  }

  void note_checks(const PathRule& rule) {
    if (rule.path_class == PathClass::kDeny && (!landlock_hides(policy_, rule) || reaches_workspace(rule))) {
      plan_.checks_reads = true;
    }
    if (spans_directories(rule) && rule.path_class != PathClass::kScratch && (rule.flags & kRuleGit) == 0) {
      plan_.checks_scratch = true;
    }
  }

  // Whether the rule lets the program make or read something in a split directory.
  bool may_appear_unreadable(const PathRule& rule) const {
    // Beneath a deny rule, a pattern reopens nothing.
    const bool reads_by_glob = rule.path_class == PathClass::kReadOnly && !rule.glob.empty() &&
                               match_path(image_, rule.base).rule == kNoRule;
    if (!is_changeable(rule.path_class) && !reads_by_glob) return false;
    if (is_within(rule.base, "/dev") || grants_.names(parent_of(rule.base), Access::kRead)) return false;
    // A preset's package cache gets a spare if it is missing.
    if (rule.origin.preset && policy_.agent.empty() && rule.glob.empty() &&
        rule.path_class == PathClass::kScratch && !split_.contains(rule.base)) {
      return false;
    }
    // A file's grant is lost when it is replaced.
    struct stat status {};
    return !grants_.names(rule.base, Access::kRead) || stat(rule.base.c_str(), &status) != 0 ||
           !S_ISDIR(status.st_mode);
  }

  template <typename Visit>
  void split(const std::string& path, const Cursor& cursor, size_t most, Visit visit) {
    for (const DirectoryEntry& entry : list_directory(path).value_or(std::vector<DirectoryEntry>())) {
      // The policy names the devices that are of use, and the broker serves the rest.
      if (entry.type != DT_DIR && entry.type != DT_REG && entry.type != DT_FIFO) continue;
      if (most-- == 0) return;
      Cursor child = cursor;
      child.descend(entry.name);
      visit(join_path(path, entry.name), child);
    }
  }

  // Splitting passes devices over, so it leaves out every terminal.
  bool is_above_hidden_terminals(const std::string& path) const {
    return hides_terminals_ && is_within("/dev/pts", path);
  }

  void grant_writing(const std::string& path, const Cursor& cursor) {
    if (cursor.match().path_class != PathClass::kScratch || grants_.names(path, Access::kReadAndWrite))
      return;
    // A grant could not be taken back if git turned out to track something there.
    if ((cursor.match().flags & kRuleUnlessTracked) != 0) return;
    if (!cursor.has(kNodeStricterBelow) && !is_above_hidden_terminals(path)) {
      grant_path(path, Access::kReadAndWrite, ruleset_, grants_);
      return;
    }
    // The broker serves the entries past these, more slowly.
    constexpr size_t kMostEntries = 128;
    split(path, cursor, kMostEntries,
          [this](const std::string& child, const Cursor& at) { grant_writing(child, at); });
  }

  void grant_reading(const std::string& path, const Cursor& cursor) {
    if (cursor.match().path_class == PathClass::kDeny || grants_.names(path, Access::kRead)) return;
    // The workspace is never split: a new program in a split directory cannot be started.
    const bool hides = cursor.has(kNodeSealedDenyBelow) && !is_within(path, policy_.workspace);
    // To root, a disk device gives away every hidden file on it.
    const bool has_disks = privileged_ && (path == "/" || path == "/dev");
    if (!hides && !has_disks && !is_above_hidden_terminals(path)) {
      grant_path(path, Access::kRead, ruleset_, grants_);
    } else if (split_.insert(path).second) {
      split(path, cursor, SIZE_MAX,
            [this](const std::string& child, const Cursor& at) { grant_reading(child, at); });
    }
  }

  const Policy& policy_;
  const Image& image_;
  const bool hides_terminals_;
  Ruleset& ruleset_;
  Grants& grants_;
  const bool privileged_ = geteuid() == 0;
  std::set<std::string> split_;
  CagePlan plan_;
};

}  // namespace

bool grant_path(const std::string& path, Access access, Ruleset& ruleset, Grants& grants) {
  // A rule's path was made real when the policy was loaded. A symlink in it now would lead the grant astray.
  Fd pinned = pin_as_named(path);
  struct stat status {};
  if (!pinned || fstat(pinned.get(), &status) != 0) return false;
  const bool directory = S_ISDIR(status.st_mode);
  // A grant follows the inode. A file's other names may be hidden or guarded, and so may the name that the
  // broker gives it later; the broker serves such files itself.
  if (S_ISREG(status.st_mode) && (status.st_nlink > 1 || access == Access::kReadAndWrite)) return false;
  if (!ruleset.grant(pinned.get(), directory, access)) return false;
  grants.add(path, status, access, directory && access == Access::kReadAndWrite ? std::move(pinned) : Fd());
  return true;
}

CagePlan plan_grants(const Policy& policy, const Image& image, bool hides_terminals, Ruleset& ruleset,
                     Grants& grants) {
  return Planner(policy, image, hides_terminals, ruleset, grants).run();
}

void make_spares(const std::string& directory, int count, Access access, Ruleset& ruleset, Grants& grants) {
  const std::string prefix = access == Access::kRead ? "readable-" : "spare-";
  for (int index = 0; index < count; ++index) {
    const std::string path = join_path(directory, prefix + std::to_string(index));
    Fd pinned = mkdir(path.c_str(), 0700) == 0 ? pin_as_named(path) : Fd();
    struct stat status {};
    if (!pinned || fstat(pinned.get(), &status) != 0 || !ruleset.grant(pinned.get(), true, access)) return;
    grants.add_spare(path, status, access, std::move(pinned));
  }
}

}  // namespace berm
