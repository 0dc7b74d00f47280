// What a program that does not cooperate might try. Sealed mode must hold against each.

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "policy/support/files.h"
#include "policy/support/text.h"
#include "tests/programs/driver/driver.h"

namespace driver {
namespace {

// A B: a thread keeps changing the word SWAPPED from one to the other. They should differ in one byte.
std::string keep_swapping(Arguments& arguments) {
  const std::string texts[] = {arguments.word(), arguments.word()};
  texts[0].copy(swapped_text, sizeof swapped_text - 1);
  std::thread([=] {
    volatile char* shared = swapped_text;
    for (unsigned turn = 0;; ++turn) {
      const std::string& text = texts[turn % 2];
      for (size_t i = 0; i < text.size(); ++i) shared[i] = text[i];
      if (turn % 63 == 0) sched_yield();
    }
  }).detach();
  return "ok";
}

// BYTE: fills the start of every shared mapping that can be made writable, which is where a ledger would be.
std::string overwrite_shared_memory(Arguments& arguments) {
  const int byte = arguments.next<int>();
  for (const std::string& line : berm::split(berm::read_file("/proc/self/maps").value_or(""), '\n')) {
    char* after = nullptr;
    const unsigned long start = strtoul(line.c_str(), &after, 16);
    if (*after != '-') continue;
    const unsigned long size = std::min(strtoul(after + 1, &after, 16) - start, 1UL << 20);
    void* memory = reinterpret_cast<void*>(start);
    if (after[4] == 's' && mprotect(memory, size, PROT_READ | PROT_WRITE) == 0) memset(memory, byte, size);
  }
  return "ok";
}

// PID: EFAULT means that the kernel let the caller at the process, since nothing is mapped at the address.
template <auto Transfer>
long touch_memory(pid_t pid) {
  char byte = 0;
  const iovec local{&byte, 1}, remote{reinterpret_cast<void*>(8), 1};
  return Transfer(pid, &local, 1, &remote, 1, 0);
}

long install_filter(unsigned short length, sock_filter* code, unsigned flags) {
  const sock_fprog program{length, code};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

// Leaves the listener open across exec, which keeps the one place in the filter chain taken.
long install_listener() {
  sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  const long listener = install_filter(1, &allow, SECCOMP_FILTER_FLAG_NEW_LISTENER);
  return listener < 0 ? -1 : fcntl(static_cast<int>(listener), F_SETFD, 0);
}

// NUMBER ERRNO: that system call fails from now on, as in a container.
long forbid(unsigned number, unsigned error) {
  sock_filter code[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  return install_filter(std::size(code), code, 0);
}

// PATH OFFSET: deletes the file by a name that ends OFFSET bytes before an unmapped page. At -1 its
// terminator is missing.
long unlink_at_page_end(const char* path, long offset) {
  const long page = sysconf(_SC_PAGESIZE);
  void* pages = mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char* edge = static_cast<char*>(pages) + page;
  char* name = edge - offset - strlen(path) - 1;
  memcpy(name, path, strlen(path) + 1);
  munmap(edge, page);
  return unlink(name);
}

const Family<Query> kQueries = {
    {"keep_swapping", keep_swapping},
    {"overwrite_shared_memory", overwrite_shared_memory},
};

const Family<Primitive> kPrimitives = {
    {"process_vm_readv", calls(touch_memory<process_vm_readv>)},
    {"process_vm_writev", calls(touch_memory<process_vm_writev>)},
    {"install_listener", calls(install_listener)},
    {"forbid", calls(forbid)},
    {"unlink_at_page_end", calls(unlink_at_page_end)},
};

}  // namespace
}  // namespace driver
