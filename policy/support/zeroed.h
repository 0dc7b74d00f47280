#pragma once

#include <sys/mman.h>

#include "policy/support/error.h"

namespace berm {

// A large structure that starts as zeros, such as a Ledger, in private memory that is only paid for where it
// is touched. Throws Error.
template <typename Value>
class Zeroed {
 public:
  Zeroed() {
    if (memory_ == MAP_FAILED) throw_errno("cannot map memory");
    madvise(memory_, sizeof(Value), MADV_NOHUGEPAGE);
  }
  ~Zeroed() { munmap(memory_, sizeof(Value)); }
  Zeroed(const Zeroed&) = delete;
  Zeroed& operator=(const Zeroed&) = delete;

  Value& operator*() const { return *static_cast<Value*>(memory_); }

 private:
  void* const memory_ = mmap(nullptr, sizeof(Value), PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
};

}  // namespace berm
