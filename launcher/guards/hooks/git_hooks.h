#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "launcher/base/processes/process_table.h"
#include "launcher/gate/gate.h"
#include "launcher/gate/guard.h"
#include "launcher/gate/rulebook.h"
#include "launcher/guards/hooks/hook_places.h"
#include "launcher/guards/hooks/hook_watch.h"

namespace berm {

// `git.hooks: ask`. git runs a hook the next time that the user commits, outside the cage. So a change to one
// is held for a person, unless it comes from git, git-lfs or husky, whose work the HookWatch reads
// afterwards.
class GitHooks : public Guard {
 public:
  GitHooks(const Rulebook& rulebook, ProcessTable& processes, uint64_t started_ns);

  // Comes after Pricing, which might take a directory of hooks for a tool's scratch.
  void annotate(Action& action, Caller& caller) override;
  std::optional<Refusal> review(Change& change) override;
  void finished(const Change& change, const Event& event) override;

  // For the GitGuard: this change gives the repository at `git_directory` another core.hooksPath, or none.
  std::optional<Refusal> review_setting(const Change& change, std::string_view git_directory,
                                        const std::string& value);

  // Several times a second, and when the run has ended.
  void check(Gate& gate, bool at_end) { watch_.check(gate, at_end); }

 private:
  using Place = HookPlaces::Place;

  // What follows if a change goes ahead.
  struct Sequel {
    std::string approved;  // the path that a person was asked about
    std::string root;      // that becomes a directory of hooks
  };

  std::optional<Refusal> review_file(const Change& change, const std::string& path);
  std::optional<Refusal> review_departure(const Change& change);
  std::optional<Refusal> review_arrival(const Change& change, std::string_view from, std::string_view to);
  bool admits_writer(const Change& change, const std::string& path, const std::optional<Place>& place);
  bool has_only_the_projects_hooks(const std::string& root) const;
  bool is_granted(std::string_view path, std::string_view root) const;
  bool was_approved(std::string_view path);
  std::optional<Refusal> question(const Change& change, std::string_view path, std::string_view root,
                                  const std::string& deed);

  const Rulebook& rulebook_;
  ProcessTable& processes_;
  const uint64_t started_ns_;
  HookPlaces places_;
  HookWatch watch_{places_, started_ns_};

  std::mutex mutex_;                    // for all below
  std::map<uint64_t, Sequel> sequels_;  // by change
  std::set<uint64_t> approved_processes_;
  std::set<uint64_t> approved_commands_;
  std::set<std::string, std::less<>> approved_paths_;
};

}  // namespace berm
