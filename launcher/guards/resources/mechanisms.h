#pragma once

// How the `resources` limits would be held here, for `berm doctor`.

#include <string>
#include <vector>

namespace berm {

struct ResourceMechanism {
  std::string key;      // "resources.memory"
  bool cgroup = false;  // the kernel holds the limit; otherwise berm samples the process tree
  std::string promise;  // a phrase that says which, and how strong that is
  std::string remedy;   // a sentence that says how to get a cgroup; empty if there is one
};

// One entry each for memory, CPU and processes. It makes a cgroup as a run would, and removes it.
std::vector<ResourceMechanism> probe_resource_mechanisms();

}  // namespace berm
