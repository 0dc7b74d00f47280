#pragma once

#include <linux/seccomp.h>
#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "launcher/gate/request.h"
#include "policy/engine/file_call.h"
#include "policy/support/fd.h"

namespace berm {

// How the broker answers a trapped call.
struct Reply {
  enum class Kind : uint8_t {
    kResult,
    kContinue,  // the kernel makes the call, reading its arguments anew: see landlock_suffices()
  };

  static Reply result(long value) { return {Kind::kResult, value}; }  // -errno for a failure
  static Reply error(int number) { return result(-number); }
  static Reply go_on() { return {Kind::kContinue}; }

  Kind kind = Kind::kResult;
  long value = 0;
};

// What /proc/TID/status says.
struct ThreadStatus {
  pid_t process = 0;
  mode_t umask = 0;
  uid_t user = 0;  // the file-system ids
  gid_t group = 0;
  std::vector<gid_t> groups;
  uint64_t capabilities = 0;
  int threads = 0;
  uint64_t own_signals = 0;     // pending for this thread, and not blocked
  uint64_t shared_signals = 0;  // pending for the process, likewise
};

// One trapped call, and the thread that waits in it. Whatever is read from the caller may be another
// process's, if the caller has died and its id been reused: check is_waiting() before acting on it.
class Trap : public Caller {
 public:
  Trap(int listener, const seccomp_notif& notification, const std::atomic<bool>& ending);

  const Syscall& syscall() const { return syscall_; }
  uint64_t argument(int index) const { return syscall_.arguments[index]; }
  int int_argument(int index) const { return static_cast<int>(syscall_.arguments[index]); }

  bool is_waiting() const;
  bool gave_up() override;

  // These return 0 or an errno: EFAULT, or EPERM if the caller has made itself unreadable.
  int read(uint64_t address, void* buffer, size_t size) const;
  int write(uint64_t address, const void* buffer, size_t size) const;
  // ENAMETOOLONG if there is no NUL among `limit` bytes.
  int read_string(uint64_t address, size_t limit, std::string& text) const;

  // The caller's own open file, or nothing with errno set.
  Fd copy_descriptor(int fd) const;

  // Read once for each call. Throws Error if the caller is gone.
  const ThreadStatus& status();
  mode_t umask();

  // Makes a system call that may block for ever, such as opening a FIFO, without holding up other callers.
  // It is interrupted if this one gives up. `call` returns -errno on failure.
  long blocking(const std::function<long()>& call);

  // Prints the ruling's line on the caller's stderr, and returns its error.
  Reply refuse(const Ruling& ruling) const;

  // Gives the caller a copy of `fd`, and returns its number there, or -errno. The call is not answered in the
  // same step, so that the broker can close its own first: that would keep a lock or a FIFO open.
  // With `number`, it takes the place of the caller's descriptor of that number.
  long inject(int fd, bool close_on_exec, int number = -1) const;
  void send(const Reply& reply) const;

  // Whether some process of the run, perhaps this one, has shut itself into an empty root.
  bool may_lack_root = false;

 private:
  int interruption_error() const;

  const int listener_;
  const uint64_t id_;
  const std::atomic<bool>& ending_;
  Syscall syscall_;
  std::optional<ThreadStatus> status_;
  uint64_t shared_signals_seen_ = 0;
  int pending_signal_ = 0;
  bool signal_is_certain_ = false;
};

// The signal with which the broker interrupts its own threads' system calls. Call on such a thread first.
int interrupting_signal();

}  // namespace berm
