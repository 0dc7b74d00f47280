#pragma once

#include <sys/stat.h>

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "policy/git/config.h"
#include "policy/git/ignore.h"
#include "policy/git/index.h"
#include "policy/git/layout.h"
#include "policy/git/objects.h"

namespace berm {

// One work tree while a run changes it. Paths are real and absolute. Thread-safe.
class Repository {
 public:
  explicit Repository(GitLayout layout);

  const GitLayout& layout() const { return layout_; }

  // Whether git could give the file's present content back. No, where that cannot be told. `before_slow_work`
  // is called ahead of reading a large file.
  bool holds(
      const std::string& path, const std::function<void()>& before_slow_work = [] {});

  // As GitIgnore::tracks, by the index as it is now.
  bool tracks_now(std::string_view path);

  // What git ignored and tracked when this object was made.
  GitIgnore& at_first() { return at_first_; }

  // Whether git ignores the path by a .gitignore that has been written since.
  bool ignores_since(std::string_view path, bool is_directory);

  // Must be told of each change in the work tree or the git directory before it happens.
  void before_change(std::string_view path);

 private:
  // Tells one version of a file from the next.
  struct Stamp {
    explicit Stamp(const std::string& path);
    bool operator==(const Stamp&) const = default;

    ino_t inode = 0;
    off_t size = 0;
    time_t seconds = 0;
    long nanoseconds = 0;
  };

  bool holds_by_index(const struct stat& status);
  bool holds_by_content(const std::string& path, const struct stat& status);
  GitIndex& current_index();

  const GitLayout layout_;
  const GitConfig config_;
  const size_t hash_size_;
  ObjectStore objects_;
  GitIgnore at_first_;

  std::mutex mutex_;  // for all below
  std::optional<GitIndex> index_;
  std::optional<Stamp> index_stamp_;
  std::string last_ignore_file_;  // that was about to change; empty if none was
  std::optional<GitIgnore> later_;
  std::optional<Stamp> later_stamp_;
};

// Finds the repository that a path belongs to, which may be nested in another or newly made. Thread-safe.
class WorkTrees {
 public:
  explicit WorkTrees(std::string workspace);

  // That of the workspace, as found at the start; null if it had none.
  const std::shared_ptr<Repository>& first() const { return first_; }

  // The innermost whose work tree holds `path`, other than as its top; or null.
  std::shared_ptr<Repository> around(std::string_view path);

  // As Repository::holds, by the repository around the file.
  bool holds(
      const std::string& path, const std::function<void()>& before_slow_work = [] {}) {
    const auto repository = around(path);
    return repository && repository->holds(path, before_slow_work);
  }

 private:
  struct Known {
    ino_t entry;  // of its .git
    std::shared_ptr<Repository> repository;
  };

  std::shared_ptr<Repository> at(const std::string& directory);

  const std::string workspace_;
  std::shared_ptr<Repository> first_;
  std::mutex mutex_;
  std::map<std::string, Known> known_;
};

}  // namespace berm
