#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "policy/engine/action.h"
#include "policy/engine/ledger.h"
#include "policy/git/repository.h"
#include "policy/model/policy.h"
#include "policy/price/directories.h"
#include "policy/price/ground.h"

namespace berm {

// Adds to a change what git and the directories around it say of its price: the class of each end, what is at
// stake there, and whether git itself makes it without loss. Thread-safe.
class Appraiser {
 public:
  // `started_ns` is the time of day at which the run began. `before_slow_work` is called ahead of a long
  // read.
  Appraiser(
      const Policy& policy, Ledger& ledger, uint64_t started_ns,
      std::function<void()> before_slow_work = [] {});

  // False if the policy leaves every price to its path rules.
  bool has_a_say() const;

  // Takes a classified action with `by_git` set. Must see every change that is recorded or needs annotation,
  // before it happens. Returns the ground for the class of its target.
  Ground appraise(Action& action);

  // Whether git could give the present content of the file at this real path back.
  bool is_held(const std::string& path) { return repositories_.holds(path, before_slow_work_); }

  bool is_from_this_turn(std::string_view path) const;

 private:
  Ground reclass(const Action& action, Target& end, FileKind kind);
  bool is_singled_out(const Target& end);
  Ground check_guess(Target& end);
  Ground reclass_in_git_directory(const Action& action, Target& end, std::string_view directory);
  bool is_ignored(std::string_view path, bool is_directory);
  bool speaks(Repository& repository) const;
  std::string_view git_directory_of(std::string_view path) const;
  bool is_by_product(const Target& end);
  bool is_spare_copy(const Target& end);
  bool loses_nothing(const Target& end);
  bool is_free_for_git(const Action& action);
  void weigh(Target& end);

  const Policy& policy_;
  Ledger& ledger_;
  const uint64_t started_ns_;
  const std::function<void()> before_slow_work_;
  const bool counts_risk_;
  WorkTrees repositories_;
  Directories directories_;
};

}  // namespace berm
