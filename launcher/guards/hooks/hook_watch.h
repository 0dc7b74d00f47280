#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/gate/gate.h"
#include "launcher/guards/hooks/hook_places.h"
#include "launcher/guards/hooks/known_hooks.h"

namespace berm {

// git, git-lfs and husky write hooks in place, so what they write cannot be seen beforehand, and the run may
// have fed it to them. They are let through, and the result is read here. Thread-safe.
class HookWatch {
 public:
  struct Terms {
    // Taking back what a checkout wrote would leave the tree dirty, so it is only reported.
    bool is_checkout = false;
    std::vector<std::string> models;  // files beyond the run's reach that it may be a copy of
    Event event;                      // says who wrote it
  };

  HookWatch(HookPlaces& places, uint64_t started_ns) : places_(places), started_ns_(started_ns) {}

  // Before the change, and after it.
  void expect(const std::string& path, Terms terms);
  void written(std::string_view path);

  bool watches(std::string_view path);
  // A person has taken the file upon themselves.
  void forget(std::string_view path);
  void directory_moved(std::string_view from, std::string_view to);

  // Reads what has been written since the last call, and takes back or reports what is not known. At the end
  // of the run it reads everything once more.
  void check(Gate& gate, bool at_end);

 private:
  struct Watched {
    Terms terms;
    std::optional<HookFile> before;    // as the run found it
    std::optional<HookFile> reported;  // the last content that was
    uint64_t due_since_ns = 0;         // 0 while there is nothing new to read
  };

  bool is_known(const std::string& path, const Watched& watched, const HookFile& file) const;
  void object_to(Gate& gate, const std::string& path, Watched& watched, const HookFile& file);

  HookPlaces& places_;
  const uint64_t started_ns_;
  std::mutex mutex_;
  std::map<std::string, Watched, std::less<>> watched_;
};

}  // namespace berm
