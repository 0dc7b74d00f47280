#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/base/processes/process_table.h"
#include "launcher/gate/guard.h"
#include "launcher/gate/rulebook.h"
#include "launcher/guards/hooks/git_hooks.h"
#include "policy/git/layout.h"

namespace berm {

// git.guard_config. A repository's config names programs that git will later run outside the cage, and its
// pointer files say which config that is. git replaces a config by renaming a finished file over it, which is
// the moment to compare the two.
class GitGuard : public Guard {
 public:
  // With `hooks`, core.hooksPath is theirs to judge.
  GitGuard(const Rulebook& rulebook, ProcessTable& processes, GitHooks* hooks = nullptr)
      : rulebook_(rulebook),
        processes_(processes),
        hooks_(hooks),
        workspace_(rulebook.current().policy.workspace) {}

  // Warns of each config of a new repository that was written directly and now holds a harmful key.
  void end();

  std::optional<Refusal> review(Change& change) override;
  std::optional<Refusal> review(Exec& exec) override;

 private:
  enum class Role : uint8_t { kNone, kConfig, kPointer };

  const std::optional<GitLayout>& layout();
  bool is_own(std::string_view directory);
  bool is_git_directory(std::string_view directory);
  Role role_of(std::string_view path);

  std::optional<Refusal> compare(const Change& change, const std::string& source, const std::string& config);
  std::optional<Refusal> review_config(const Change& change, bool arrives);
  std::optional<Refusal> review_directory(const Change& change);

  std::optional<Refusal> review_pointer(const Caller& caller, std::string_view path);

  const Rulebook& rulebook_;
  ProcessTable& processes_;
  GitHooks* const hooks_;
  const std::string workspace_;
  std::once_flag found_;
  std::optional<GitLayout> layout_;
  std::mutex mutex_;
  std::set<std::string> unseen_;
};

}  // namespace berm
