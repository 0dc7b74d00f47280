#pragma once

// A cgroup v2 group for one run, made beneath berm's own and removed again.

#include <cstdint>
#include <string>
#include <vector>

#include "policy/model/policy.h"
#include "policy/model/rule_key.h"

namespace berm {

enum class Resource : uint8_t { kMemory, kCpu, kProcesses };

inline constexpr Resource kResources[] = {Resource::kMemory, Resource::kCpu, Resource::kProcesses};

// "resources.memory" and so on.
RuleKey rule_for(Resource resource);
inline const char* key_for(Resource resource) { return name_for(rule_for(resource)); }
uint64_t limit_of(const Policy::Resources& limits, Resource resource);

class Cgroup {
 public:
  // Takes on as many of the limits as berm's own cgroup allows, which may be none. That cgroup must be
  // writable, and either hold no process but berm's or be the root and already hand the controller down.
  explicit Cgroup(const Policy::Resources& limits);
  Cgroup(const Cgroup&) = delete;
  Cgroup& operator=(const Cgroup&) = delete;
  // Every process that joined must be gone.
  ~Cgroup();

  bool holds(Resource resource) const { return held_[static_cast<size_t>(resource)]; }
  // Why a limit is not held, as a phrase.
  const std::string& obstacle() const { return obstacle_; }

  // Moves the calling process in, if any limit is held. Throws Error.
  void join() const;

  // How many processes were killed for memory, or forks refused.
  uint64_t violations(Resource resource) const;

 private:
  void set_up(const Policy::Resources& limits);
  bool hand_down(const std::vector<std::string>& controllers);
  bool step_aside();
  void tear_down();

  std::string own_;
  std::string run_;    // made if not empty
  std::string aside_;  // where berm itself waits, if it had to leave `own_`
  std::vector<std::string> enabled_;
  bool held_[std::size(kResources)] = {};
  std::string obstacle_;
};

}  // namespace berm
