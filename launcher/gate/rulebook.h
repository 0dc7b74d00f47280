#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <string>

#include "policy/image/compiled_image.h"
#include "policy/model/policy.h"

namespace berm {

struct PathRules {
  const Policy& policy;
  const Image& image;
};

// The path rules in force. A grant replaces them, and those that were replaced stay valid. Any thread.
class Rulebook {
 public:
  // `policy` must outlive this.
  explicit Rulebook(const Policy& policy) : current_(&editions_.emplace_back(policy)) {}

  PathRules current() const;

  // Adds a last layer that makes a real path guarded. Throws Error.
  void grant_path(const std::string& path);

 private:
  struct Edition {
    explicit Edition(const Policy& source) : policy(source), image(source) {}

    const Policy& policy;
    CompiledImage image;
  };

  std::mutex mutex_;
  std::deque<Policy> granted_;
  std::deque<Edition> editions_;
  std::atomic<const Edition*> current_;
};

}  // namespace berm
