// Has an allocator that opens a file, as jemalloc does when it starts. Makes, renames and deletes a file in
// the directory argv[1], and prints each answer and then how often those calls allocated.

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <cstring>

namespace {

alignas(max_align_t) char heap[1 << 22];
size_t used = 0;
int allocations = 0;

const char* answer(int result) { return result < 0 ? strerrorname_np(errno) : "ok"; }

}  // namespace

extern "C" {

void* malloc(size_t size) {
  close(open("/dev/null", O_RDONLY));
  ++allocations;
  void* block = heap + used;
  used += (size / sizeof(max_align_t) + 1) * sizeof(max_align_t);
  return used > sizeof heap / 2 ? nullptr : block;
}

void free(void*) {}
void* calloc(size_t count, size_t size) { return malloc(count * size); }

void* realloc(void* old, size_t size) {
  void* block = malloc(size);
  return old && block ? memmove(block, old, size) : block;
}
}

int main(int argc, char** argv) {
  if (argc != 2 || chdir(argv[1]) != 0) return 2;
  const int before = allocations;
  const char* made = answer(open("new", O_WRONLY | O_CREAT, 0644));
  const char* moved = answer(rename("file", "moved"));
  const char* removed = answer(unlink("other"));
  const int during = allocations - before;
  printf("%s\n%s\n%s\n%d\n", made, moved, removed, during);
}
