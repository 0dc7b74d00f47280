// The loader starts a program's own libraries before preloaded ones, and ends them later.

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

__attribute__((visibility("default"))) void try_to_delete(const char* path) {
  dprintf(STDOUT_FILENO, "%s\n", unlink(path) == 0 ? "ok" : strerrorname_np(errno));
}

namespace {

__attribute__((constructor)) void on_load() { try_to_delete("constructor"); }
__attribute__((destructor)) void on_unload() { try_to_delete("destructor"); }

}  // namespace
