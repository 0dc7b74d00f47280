#include "launcher/guards/resources/mechanisms.h"

#include "launcher/guards/resources/cgroup.h"

namespace berm {

std::vector<ResourceMechanism> probe_resource_mechanisms() {
  constexpr const char* kByCgroup[] = {
      "cgroup v2, a hard limit: the kernel kills a process at the limit",
      "cgroup v2, a hard limit: the kernel throttles the run",
      "cgroup v2, a hard limit: the kernel refuses the fork",
  };
  constexpr const char* kBySampling[] = {
      "sampling, a soft limit: berm kills the largest process, and a burst can overshoot",
      "sampling, a soft limit: berm pauses the run to hold its average",
      "sampling, a soft limit: berm refuses new programs and kills the newest processes",
  };
  const Cgroup cgroup({.memory = uint64_t{1} << 30, .cpu_percent = 100, .processes = 100});
  std::vector<ResourceMechanism> mechanisms;
  for (const Resource resource : kResources) {
    const auto index = static_cast<size_t>(resource);
    if (cgroup.holds(resource)) {
      mechanisms.push_back({key_for(resource), true, kByCgroup[index]});
    } else {
      mechanisms.push_back(
          {key_for(resource), false, kBySampling[index],
           "A hard limit needs a cgroup, but " + cgroup.obstacle() +
               "; with systemd, start berm through `systemd-run --user --scope -p Delegate=yes`."});
    }
  }
  return mechanisms;
}

}  // namespace berm
