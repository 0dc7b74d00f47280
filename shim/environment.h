#pragma once

#include <cstddef>

#include "policy/engine/linkage.h"
#include "shim/context.h"
#include "shim/memory.h"

namespace berm::shim {

// The environment for a program about to start: the caller's, with berm's two variables put right. Other
// preloads are kept, and the caller's own array is never changed.
class ChildEnvironment {
 public:
  ChildEnvironment(const Context& run, char* const* given, Linkage linkage);

  bool intact() const { return intact_; }

  // The bytes that build() needs; 0 if the given environment will do.
  size_t size() const;
  char* const* build(void* memory) const;

  // Appends the value that LD_PRELOAD must have.
  void write_preloads(Text& text) const;

 private:
  const Context& run_;
  char* const* given_;
  bool wants_shim_;
  bool intact_ = true;
  size_t count_ = 0;
  std::string_view preloads_;
};

// Memory that stays valid until this thread asks again. A vfork child cannot free what it used once its exec
// has succeeded, so the next use frees it.
void* memory_for_exec(size_t size);

}  // namespace berm::shim
