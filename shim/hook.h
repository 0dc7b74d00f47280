#pragma once

// The rules for all code in the shim.
//
// A hook may run before any constructor, after any destructor, in a signal handler, in a forked child of a
// threaded program, in a vfork child that shares its parent's memory, or on an 8 KiB stack. So: no heap, no
// lock that a dead or interrupted owner could keep, no descriptor kept, no path-sized buffer on the stack,
// and raw system calls in place of libc's. Functions return -errno; only finish() touches errno.

#include <dlfcn.h>

#include <atomic>
#include <cerrno>

#include "policy/engine/file_call.h"
#include "policy/engine/raw_syscall.h"

// Defines libc's `name` under another identifier, so that no header's macro, redirection or `nonnull`
// attribute applies to it.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define BERM_HOOK(type, name, parameters)                                                       \
  extern "C" __attribute__((visibility("default"))) type hook_##name parameters __asm__(#name); \
  type hook_##name parameters

// Another name for a hook in the same file.
#define BERM_ALIAS(name, original)                                \
  extern "C" decltype(hook_##original) hook_##name __asm__(#name) \
      __attribute__((visibility("default"), alias(#original)))
// NOLINTEND(bugprone-macro-parentheses)

namespace berm::shim {

// Turns a raw result into libc's: -1 with errno set.
template <typename Result = int>
Result finish(long result) {
  if (!is_error(result)) return static_cast<Result>(result);
  errno = static_cast<int>(-result);
  return -1;
}

template <typename... Arguments>
Syscall make_syscall(long number, Arguments... arguments) {
  return {number, {to_word(arguments)...}};
}

// libc's own definition of a hooked function, looked up on first use. Only for functions that may allocate
// anyway, since dlsym can.
template <typename Function>
class Next {
 public:
  explicit constexpr Next(const char* name, const char* version = nullptr) : name_(name), version_(version) {}

  Function* get() {
    void* found = found_.load(std::memory_order_relaxed);
    if (found == nullptr) {
      const int saved = errno;
      found = version_ != nullptr ? dlvsym(RTLD_NEXT, name_, version_) : dlsym(RTLD_NEXT, name_);
      found_.store(found, std::memory_order_relaxed);
      errno = saved;
    }
    return reinterpret_cast<Function*>(found);
  }

 private:
  const char* name_;
  const char* version_;
  std::atomic<void*> found_ = nullptr;
};

}  // namespace berm::shim
