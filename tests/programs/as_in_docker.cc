// as_in_docker COMMAND…: runs it with the calls refused that Docker's default seccomp profile refuses to a
// container with no added capability, as far as berm or the programs of its tests make them.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <vector>

int main(int argc, char** argv) {
  std::vector<sock_filter> filter{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  const auto refuse = [&filter](unsigned number, unsigned error) {
    filter.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1));
    filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error));
  };
  for (const unsigned number :
       {SYS_pidfd_getfd, SYS_kcmp, SYS_process_madvise, SYS_unshare, SYS_setns, SYS_mount, SYS_umount2,
        SYS_pivot_root, SYS_open_tree, SYS_bpf, SYS_perf_event_open, SYS_fanotify_init, SYS_userfaultfd,
        SYS_keyctl, SYS_add_key, SYS_request_key, SYS_open_by_handle_at, SYS_io_uring_setup})
    refuse(number, EPERM);
  refuse(SYS_clone3, ENOSYS);
  filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  const sock_fprog program{static_cast<unsigned short>(filter.size()), filter.data()};
  if (argc > 1 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0)
    execvp(argv[1], argv + 1);
  perror("as_in_docker");
  return 127;
}
