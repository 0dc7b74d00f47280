#include "policy/engine/linkage.h"

#include <elf.h>
#include <fcntl.h>

#include <algorithm>
#include <cstring>
#include <string_view>

#include "policy/engine/pass.h"
#include "policy/engine/raw_syscall.h"

namespace berm {
namespace {

// Enough for the headers of any usual program, and small enough for an 8 KiB stack.
struct Head {
  alignas(Elf64_Ehdr) char bytes[1024];
  size_t size;
};

Linkage elf_linkage(long fd, Head& head) {
  const auto& file = *reinterpret_cast<const Elf64_Ehdr*>(head.bytes);
  if (file.e_ident[EI_CLASS] != ELFCLASS64) return Linkage::kForeign;
  for (size_t index = 0; index < file.e_phnum; ++index) {
    const uint64_t offset = file.e_phoff + index * sizeof(Elf64_Phdr);
    Elf64_Phdr segment{};
    if (offset < head.size && head.size - offset >= sizeof segment) {
      memcpy(&segment, head.bytes + offset, sizeof segment);
    } else if (raw_syscall(SYS_pread64, fd, &segment, sizeof segment, offset) != sizeof segment) {
      return Linkage::kNative;
    }
    if (segment.p_type != PT_INTERP) continue;
    std::string_view loader;
    if (segment.p_offset < head.size && head.size - segment.p_offset >= segment.p_filesz) {
      loader = {head.bytes + segment.p_offset, segment.p_filesz};
    } else {
      const size_t wanted = std::min<size_t>(segment.p_filesz, sizeof head.bytes);
      const long size = raw_syscall(SYS_pread64, fd, head.bytes, wanted, segment.p_offset);
      loader = {head.bytes, static_cast<size_t>(std::max(size, 0L))};
    }
    return loader.find("ld-musl") == std::string_view::npos ? Linkage::kNative : Linkage::kForeign;
  }
  return Linkage::kStatic;
}

// The program on a "#!" line, ended in place.
const char* interpreter_in(Head& head) {
  head.bytes[std::min(head.size, sizeof head.bytes - 1)] = '\0';
  char* start = head.bytes + 2;
  start += strspn(start, " \t");
  start[strcspn(start, " \t\n")] = '\0';
  return start;
}

}  // namespace

Linkage linkage_of(int directory, const char* path) {
  constexpr int kMaxInterpreters = 4;
  Head head;
  for (int depth = 0; depth <= kMaxInterpreters; ++depth) {
    const long fd =
        raw_syscall(SYS_openat, directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0, 0, kPass);
    if (fd < 0) break;
    head.size = std::max(raw_syscall(SYS_pread64, fd, head.bytes, sizeof head.bytes, 0), 0L);
    const bool is_script = head.size > 2 && memcmp(head.bytes, "#!", 2) == 0;
    const bool is_elf = head.size >= sizeof(Elf64_Ehdr) && memcmp(head.bytes, ELFMAG, SELFMAG) == 0;
    const Linkage linkage = is_elf ? elf_linkage(fd, head) : Linkage::kNative;
    raw_syscall(SYS_close, fd);
    if (!is_script) return linkage;
    directory = AT_FDCWD;
    path = interpreter_in(head);
  }
  return Linkage::kNative;
}

}  // namespace berm
