// Debian's static libstdc++, libgcc and libsodium call three functions that are newer than glibc 2.34. The
// linker sends those calls here; see berm_self_contained() in Module.cmake.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/random.h>

void __wrap_arc4random_buf(void* buffer, size_t size) {
  for (size_t filled = 0; filled < size;) {
    const ssize_t count = getrandom((char*)buffer + filled, size - filled, 0);
    if (count < 0 && errno != EINTR) abort();
    filled += count < 0 ? 0 : (size_t)count;
  }
}

uint32_t __wrap_arc4random(void) {
  uint32_t number = 0;
  __wrap_arc4random_buf(&number, sizeof number);
  return number;
}

#if __GLIBC_PREREQ(2, 35)
struct Search {
  uintptr_t address;
  void* unwind_table;
};

static int search_object(struct dl_phdr_info* object, size_t size, void* data) {
  (void)size;
  struct Search* search = data;
  int holds_address = 0;
  search->unwind_table = NULL;
  for (int index = 0; index < object->dlpi_phnum; ++index) {
    const ElfW(Phdr)* segment = &object->dlpi_phdr[index];
    const uintptr_t start = object->dlpi_addr + segment->p_vaddr;
    if (segment->p_type == PT_LOAD && search->address - start < segment->p_memsz) holds_address = 1;
    if (segment->p_type == PT_GNU_EH_FRAME) search->unwind_table = (void*)start;
  }
  return holds_address;
}

// The unwinder, its only caller, wants no more than the table.
int __wrap__dl_find_object(void* address, struct dl_find_object* result) {
  struct Search search = {.address = (uintptr_t)address};
  if (dl_iterate_phdr(search_object, &search) == 0) return -1;
  *result = (struct dl_find_object){.dlfo_eh_frame = search.unwind_table};
  return 0;
}
#endif
