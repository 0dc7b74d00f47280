#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/gate/request.h"
#include "policy/engine/image.h"
#include "policy/git/layout.h"

namespace berm {

// git.guard_config. A repository's config names programs that git will later run outside the cage, and its
// pointer files say which config that is. git replaces a config by renaming a finished file over it, which is
// the moment to compare the two. Thread-safe.
class GitGuard {
 public:
  explicit GitGuard(std::string workspace) : workspace_(std::move(workspace)) {}

  std::optional<Refusal> review(const Change& change, const Image& image);

  // A line for each config of a new repository that was written directly and now holds a harmful key.
  std::vector<std::string> warnings();

 private:
  enum class Role : uint8_t { kNone, kConfig, kPointer };

  const std::optional<GitLayout>& layout();
  bool is_own(std::string_view directory);
  bool is_git_directory(std::string_view directory);
  Role role_of(std::string_view path);

  std::optional<Refusal> review_config(const Action& action, bool arrives);
  std::optional<Refusal> review_directory(const Action& action);

  const std::string workspace_;
  std::once_flag found_;
  std::optional<GitLayout> layout_;
  std::mutex mutex_;
  std::set<std::string> unseen_;
};

}  // namespace berm
