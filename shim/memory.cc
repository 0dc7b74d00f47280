#include "shim/memory.h"

#include <sys/mman.h>

#include <atomic>

#include "policy/engine/raw_syscall.h"

namespace berm::shim {
namespace {

constexpr int kPooled = 16;
constinit std::atomic<bool> claimed[kPooled];
constinit PathSpace::Buffers pool[kPooled] = {};

}  // namespace

void* map_pages(size_t size) {
  const long pages =
      raw_syscall(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return is_error(pages) ? nullptr : reinterpret_cast<void*>(pages);
}

void unmap_pages(void* pages, size_t size) { raw_syscall(SYS_munmap, pages, size); }

PathSpace::PathSpace() {
  for (int index = 0; index < kPooled; ++index) {
    if (claimed[index].exchange(true, std::memory_order_acquire)) continue;
    index_ = index;
    buffers_ = &pool[index];
    return;
  }
  buffers_ = static_cast<Buffers*>(map_pages(sizeof(Buffers)));
}

void PathSpace::release() {
  if (buffers_ == nullptr) return;
  if (index_ >= 0) {
    claimed[index_].store(false, std::memory_order_release);
  } else {
    unmap_pages(buffers_, sizeof(Buffers));
  }
  buffers_ = nullptr;
}

}  // namespace berm::shim
