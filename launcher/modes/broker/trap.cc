#include "launcher/modes/broker/trap.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

#include <algorithm>
#include <bit>
#include <condition_variable>
#include <csignal>
#include <cstring>
#include <mutex>
#include <thread>

#include "launcher/base/processes/process.h"
#include "launcher/base/processes/relay.h"
#include "policy/engine/pass.h"
#include "policy/engine/raw_syscall.h"
#include "policy/support/error.h"
#include "policy/support/files.h"

namespace berm {
namespace {

constexpr uint64_t signal_bit(int number) { return uint64_t{1} << (number - 1); }

// The signals for which a wait is given up. Others, such as SIGCHLD, are taken when it is over.
constexpr uint64_t kUrgentSignals =
    ~(signal_bit(SIGCHLD) | signal_bit(SIGWINCH) | signal_bit(SIGURG) | signal_bit(SIGPROF) |
      signal_bit(SIGVTALRM) | signal_bit(SIGIO) | signal_bit(SIGCONT));

// A thread's status file stays open while that thread keeps calling. It is tied to the thread, not to its id.
// The broker's threads share these, since each call that waits has a thread and descriptors are few.
std::optional<std::string> read_status_text(pid_t tid) {
  struct Open {
    pid_t tid = 0;
    Fd file;
  };
  static std::mutex mutex;
  static Open recent[16];
  const std::lock_guard lock(mutex);
  Open& slot = recent[tid % std::size(recent)];
  char text[4096];
  ssize_t size = slot.tid == tid ? pread(slot.file.get(), text, sizeof text, 0) : -1;
  if (size < 0) {
    slot = {tid, Fd(open(proc_path(tid, "status").c_str(), O_RDONLY | O_CLOEXEC))};
    size = pread(slot.file.get(), text, sizeof text, 0);
  }
  if (size < 0) return std::nullopt;
  return size < static_cast<ssize_t>(sizeof text) ? std::string(text, size)
                                                  : read_file(proc_path(tid, "status"));
}

std::optional<ThreadStatus> read_status(pid_t tid) {
  const auto text = read_status_text(tid);
  if (!text) return std::nullopt;
  // The fields are taken in the order in which they stand.
  const char* at = text->c_str();
  const auto number = [&](int base) {
    char* end = nullptr;
    const uint64_t value = strtoull(at, &end, base);
    at = end;
    return value;
  };
  bool complete = true;
  const auto seek = [&](const char* label) {
    const char* const found = strstr(at, label);
    complete = complete && found != nullptr;
    if (found != nullptr) at = found + strlen(label);
  };
  const auto field = [&](const char* label, int base, int skipped = 0) {
    seek(label);
    while (skipped-- > 0) number(base);
    return number(base);
  };
  ThreadStatus status;
  status.umask = static_cast<mode_t>(field("\nUmask:", 8));
  status.process = static_cast<pid_t>(field("\nTgid:", 10));
  status.user = static_cast<uid_t>(field("\nUid:", 10, 3));
  status.group = static_cast<gid_t>(field("\nGid:", 10, 3));
  seek("\nGroups:");
  while (at += strspn(at, " \t"), *at >= '0' && *at <= '9')
    status.groups.push_back(static_cast<gid_t>(number(10)));
  status.threads = static_cast<int>(field("\nThreads:", 10));
  status.own_signals = field("\nSigPnd:", 16);
  status.shared_signals = field("\nShdPnd:", 16);
  const uint64_t blocked = field("\nSigBlk:", 16);
  status.own_signals &= ~blocked;
  status.shared_signals &= ~blocked;
  status.capabilities = field("\nCapEff:", 16);
  return complete ? std::optional(status) : std::nullopt;
}

// A signal of 0 tests whether a thread belongs to a process, far more cheaply than /proc.
pid_t process_of(pid_t tid) {
  const auto holds = [tid](pid_t pid) { return raw_syscall(SYS_tgkill, pid, tid, 0) != -ESRCH; };
  thread_local pid_t recent = 0;
  if (holds(tid)) return tid;
  if (recent == 0 || !holds(recent)) recent = read_status(tid).value_or(ThreadStatus{.process = tid}).process;
  return recent;
}

int transfer(long number, pid_t tid, uint64_t address, void* buffer, size_t size) {
  const iovec local{buffer, size};
  const iovec remote{reinterpret_cast<void*>(address), size};
  const long count = size == 0 ? 0 : raw_syscall(number, tid, &local, 1, &remote, 1, 0);
  return count == static_cast<long>(size) ? 0 : count < 0 ? static_cast<int>(-count) : EFAULT;
}

}  // namespace

int interrupting_signal() {
  thread_local bool ready = false;
  if (!std::exchange(ready, true)) {
    struct sigaction action {};
    action.sa_handler = [](int) {};
    sigaction(SIGRTMAX, &action, nullptr);
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, SIGRTMAX);
    pthread_sigmask(SIG_UNBLOCK, &one, nullptr);
  }
  return SIGRTMAX;
}

Trap::Trap(int listener, const seccomp_notif& notification, const std::atomic<bool>& ending)
    : listener_(listener), id_(notification.id), ending_(ending), syscall_{notification.data.nr} {
  std::copy_n(notification.data.args, 6, syscall_.arguments);
  tid = static_cast<pid_t>(notification.pid);
  pid = process_of(tid);
}

bool Trap::is_waiting() const { return ioctl(listener_, SECCOMP_IOCTL_NOTIF_ID_VALID, &id_) == 0; }

// Once the broker has received a call, its thread hears no signal but SIGKILL until it is answered.
bool Trap::gave_up() {
  const auto now = read_status(tid);
  if (ending_ || !now || !is_waiting()) return true;
  const uint64_t certain =
      (now->own_signals | (now->threads == 1 ? now->shared_signals : 0)) & kUrgentSignals;
  // A signal for the process that no other thread has taken since the last look is this one's.
  const uint64_t lingering =
      now->shared_signals & std::exchange(shared_signals_seen_, now->shared_signals) & kUrgentSignals;
  if ((certain | lingering) == 0) return false;
  signal_is_certain_ = certain != 0;
  pending_signal_ = std::countr_zero(signal_is_certain_ ? certain : lingering) + 1;
  return true;
}

int Trap::interruption_error() const {
  if (pending_signal_ == 0) return EINTR;
  if (argument(5) == kAskBroker) return kInterruptedBy + pending_signal_;
  // The kernel turns this into a restart or EINTR, as the handler asks, but only if it delivers a signal.
  constexpr int kRestartSys = 512;
  return signal_is_certain_ ? kRestartSys : EINTR;
}

int Trap::read(uint64_t address, void* buffer, size_t size) const {
  return transfer(SYS_process_vm_readv, tid, address, buffer, size);
}

int Trap::write(uint64_t address, const void* buffer, size_t size) const {
  return is_waiting() ? transfer(SYS_process_vm_writev, tid, address, const_cast<void*>(buffer), size)
                      : ESRCH;
}

int Trap::read_string(uint64_t address, size_t limit, std::string& text) const {
  constexpr size_t kPage = 4096;
  char chunk[kPage];
  text.clear();
  // Never past the end of a page, since the next may not be mapped. Most strings are short.
  for (size_t most = 256; text.size() < limit; most = kPage) {
    const size_t size = std::min({most, kPage - address % kPage, limit - text.size()});
    if (const int error = read(address, chunk, size); error != 0) return error;
    const size_t length = strnlen(chunk, size);
    text.append(chunk, length);
    if (length < size) return 0;
    address += size;
  }
  return ENAMETOOLONG;
}

Fd Trap::copy_descriptor(int fd) const {
  // Opening a pidfd costs several times the copy. One that is kept is tied to its process, not to the id.
  static std::mutex mutex;
  static std::pair<pid_t, Fd> recent;
  const std::lock_guard lock(mutex);
  if (tid == pid && recent.first == pid) {
    if (Fd copy = berm::copy_descriptor(recent.second.get(), fd)) return copy;
  }
  // A thread may have a table of its own, or have outlived the first. Linux 6.9 can name it.
  constexpr int kPidfdThread = O_EXCL;
  Fd thread(tid != pid ? static_cast<int>(::syscall(SYS_pidfd_open, tid, kPidfdThread)) : -1);
  if (!thread && tid != pid && raw_syscall(SYS_kcmp, pid, tid, KCMP_FILES, 0, 0) > 0) {
    errno = EBADF;  // the first thread's descriptor of that number is another file
    return {};
  }
  if (!thread) thread = open_pidfd(pid);
  recent = {tid, std::move(thread)};
  return berm::copy_descriptor(recent.second.get(), fd);
}

const ThreadStatus& Trap::status() {
  if (!status_) status_ = read_status(tid);
  if (!status_) throw Error("the calling thread is gone");
  return *status_;
}

mode_t Trap::umask() {
  const bool is_told = (syscall_.number == SYS_openat || syscall_.number == SYS_mkdirat) &&
                       argument(5) == kAskBroker && argument(4) - kUmaskIs <= 0777;
  return is_told ? static_cast<mode_t>(argument(4) - kUmaskIs) : status().umask;
}

long Trap::blocking(const std::function<long()>& call) {
  Relay::about_to_block();
  const int signal_number = interrupting_signal();
  const pthread_t blocked = pthread_self();
  std::mutex mutex;
  std::condition_variable finished;
  bool done = false;
  std::atomic<bool> abandoned = false;
  // Each look reads /proc, so hundreds of waiting calls look less often, or they would crowd out the rest.
  static std::atomic<int> waiting = 0;
  std::thread watcher([&] {
    ++waiting;
    std::unique_lock lock(mutex);
    while (!finished.wait_for(lock, std::chrono::milliseconds(std::max(20, 2 * waiting)),
                              [&] { return done; })) {
      abandoned = abandoned || gave_up();
      if (abandoned) pthread_kill(blocked, signal_number);
    }
    --waiting;
  });
  long result = call();
  while (result == -EINTR && !abandoned) result = call();
  {
    const std::lock_guard lock(mutex);
    done = true;
  }
  finished.notify_one();
  watcher.join();
  return result;
}

Reply Trap::refuse(const Ruling& ruling) const {
  if (!ruling.line.empty() && is_waiting()) write_to_stderr_of(pid, ruling.line);
  return Reply::error(ruling.error);
}

long Trap::inject(int fd, bool close_on_exec, int number) const {
  const seccomp_notif_addfd request{
      .id = id_,
      .flags = number < 0 ? 0U : static_cast<uint32_t>(SECCOMP_ADDFD_FLAG_SETFD),
      .srcfd = static_cast<uint32_t>(fd),
      .newfd = number < 0 ? 0U : static_cast<uint32_t>(number),
      .newfd_flags = close_on_exec ? O_CLOEXEC : 0U};
  return raw_syscall(SYS_ioctl, listener_, SECCOMP_IOCTL_NOTIF_ADDFD, &request);
}

void Trap::send(const Reply& reply) const {
  seccomp_notif_resp response{.id = id_};
  if (reply.kind == Reply::Kind::kContinue) {
    response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
  } else if (reply.value < 0) {
    response.error = reply.value == -EINTR ? -interruption_error() : static_cast<int>(reply.value);
  } else {
    response.val = reply.value;
  }
  while (ioctl(listener_, SECCOMP_IOCTL_NOTIF_SEND, &response) != 0 && errno == EINTR) {
  }
}

}  // namespace berm
