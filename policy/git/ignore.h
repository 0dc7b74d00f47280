#pragma once

// What git ignores, by its rules and its index as they were when this object was made.

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/git/config.h"
#include "policy/git/index.h"
#include "policy/git/layout.h"

namespace berm {

// Nothing is walked. A directory's .gitignore is read when a path beneath that directory is first asked
// about, and never again. So a caller that asks about every path before it changes, both ends of a rename
// and everything beneath a renamed directory included, never sees the effect of a change. Thread-safe.
class GitIgnore {
 public:
  GitIgnore(const GitLayout& layout, const GitConfig& config);

  // `path` is real and absolute, and need not exist. Nothing in a submodule is ignored.
  bool ignores(std::string_view path, bool is_directory) {
    return excludes(path, is_directory) && !tracks(path);
  }

  // The same by the patterns alone, whatever is tracked.
  bool excludes(std::string_view path, bool is_directory);

  // Whether the path is tracked, holds something tracked, or lies in a submodule.
  bool tracks(std::string_view path);
  // For start-up: see GitIndex.
  std::optional<bool> tracks_if_quick(std::string_view path);

  // Keeps the index if `path`, which is about to be written, linked or moved, is part of it.
  void before_change(std::string_view path);

 private:
  struct Pattern {
    std::string text;
    bool negated = false;
    bool only_directories = false;
    bool anchored = false;  // matched against the path from its file's directory, and not the last name
  };
  struct Directory {
    const Directory* parent = nullptr;
    size_t prefix = 0;  // the length of its path from the top, with the slash
    bool excluded = false;
    bool on_disk = true;
    std::vector<Pattern> patterns;  // the last that matches wins
    std::map<std::string, std::unique_ptr<Directory>, std::less<>> children;
  };

  static void read_patterns(const std::string& file, int flags, std::vector<Pattern>& patterns);
  bool matches(const Directory& directory, std::string_view relative, bool is_directory) const;
  Directory& child_of(Directory& parent, std::string_view relative);

  const GitLayout layout_;
  const bool fold_case_;
  std::mutex mutex_;
  GitIndex index_;
  Directory top_;
};

}  // namespace berm
