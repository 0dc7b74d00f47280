#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "policy/engine/image.h"
#include "policy/model/policy.h"

namespace berm {

// The image of a policy's path rules, temp names and limits, with the memory that holds it.
class CompiledImage {
 public:
  explicit CompiledImage(const Policy& policy);

  const Image& get() const { return *reinterpret_cast<const Image*>(words_.data()); }
  std::string_view bytes() const { return {reinterpret_cast<const char*>(words_.data()), get().size}; }

 private:
  std::vector<uint64_t> words_;
};

}  // namespace berm
