#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "policy/image/compiled_image.h"
#include "policy/model/policy.h"

namespace berm {

struct PathRules {
  const Policy& policy;
  const Image& image;
};

// The rules in force. A grant or an allowance replaces them, and those that were replaced stay valid. Any
// thread.
class Rulebook {
 public:
  // `policy` must outlive this.
  explicit Rulebook(const Policy& policy)
      : remembered_(policy.allowances), current_(&editions_.emplace_back(policy)) {}

  PathRules current() const;

  // Adds a last layer that makes a real path guarded. Throws Error.
  void grant_path(const std::string& path);
  // For the rest of this run.
  void grant(const Allowance& allowance);
  // Takes these in place of what was remembered for the workspace until now, which it returns.
  std::vector<Allowance> remember(std::vector<Allowance> allowances);

 private:
  struct Edition {
    explicit Edition(const Policy& source) : policy(source), image(source) {}

    const Policy& policy;
    CompiledImage image;
  };

  void apply();

  std::mutex mutex_;
  std::vector<Allowance> remembered_;
  std::vector<Allowance> granted_;
  std::deque<Policy> policies_;
  std::deque<Edition> editions_;
  std::atomic<const Edition*> current_;
};

}  // namespace berm
