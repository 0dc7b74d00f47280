#include "launcher/supervisor/child.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <future>
#include <nlohmann/json.hpp>

#include "launcher/base/control/link.h"
#include "launcher/base/printing/diagnostics.h"
#include "launcher/base/processes/descriptors.h"
#include "launcher/base/processes/exit_codes.h"
#include "launcher/base/processes/helper.h"
#include "launcher/base/processes/process.h"
#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// The kernel then fails any write past the limit with EFBIG, in every program, without killing it.
void limit_file_size(uint64_t bytes) {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  limit = {std::min<rlim_t>(limit.rlim_cur, bytes), std::min<rlim_t>(limit.rlim_max, bytes)};
  if (setrlimit(RLIMIT_FSIZE, &limit) != 0) throw_errno("cannot set filesystem.max_file_size");
  signal(SIGXFSZ, SIG_IGN);
}

// From inside the cage, sendmsg might wait for the broker that is to get the listener. So only its number is
// sent, for the supervisor to copy; or, where that cannot be done, a thread that stays outside sends it.
bool enter_and_report(const Cage& cage, int channel) {
  if (can_copy_descriptors()) {
    const int listener = cage.enter();
    return write(channel, &listener, sizeof listener) == sizeof listener;
  }
  // In this order, a failure to enter breaks the promise before the thread is waited for.
  std::future<void> sent;
  std::promise<int> listener;
  sent = std::async(std::launch::async, [channel, number = listener.get_future()]() mutable {
    Link(Fd(dup(channel))).send(nlohmann::json::object(), {number.get()});
  });
  listener.set_value(cage.enter());
  sent.get();
  return true;
}

int become_program(const Child::Options& options, const Parent& parent, const Cage* cage, int channel) {
  // Killing berm outright ends the program, as it would have without berm.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  options.prepare();
  if (cage != nullptr && !enter_and_report(*cage, channel)) return kExitFailure;
  if (options.max_file_size != kUnlimited) limit_file_size(options.max_file_size);
  int error = 0;
  if (read(channel, &error, sizeof error) != sizeof error) return kExitFailure;
  parent.restore_signals();
  const std::string name = escaped(options.command.front());
  if (options.program.empty()) {
    log_error(name + ": command not found");
    return kExitNotFound;
  }
  if (error == 0) {
    const std::vector<char*> arguments = c_strings(options.command);
    const std::vector<char*> environment = c_strings(options.environment);
    execvpe(options.program.c_str(), arguments.data(), environment.data());
    error = errno;
  }
  log_error("cannot run " + name + ": " + error_text(error));
  return error == ENOENT ? kExitNotFound : kExitCannotExecute;
}

}  // namespace

Child::Child(const Options& options, const Parent& parent, const Cage* cage) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
    throw_errno("cannot start the program");
  channel_.reset(ends[0]);
  const Fd theirs(ends[1]);
  pid_ = options.session != nullptr ? options.session->fork() : fork();
  if (pid_ < 0) throw_errno("cannot start the program");
  if (pid_ != 0) return;
  channel_.reset();
  try {
    _exit(become_program(options, parent, cage, theirs.get()));
  } catch (const std::exception& failure) {
    log_error(failure.what());
    _exit(kExitFailure);
  }
}

Fd Child::take_listener() {
  if (std::vector<Fd> sent; !can_copy_descriptors())
    return Link(Fd(dup(channel_.get()))).receive(&sent) ? std::move(sent.at(0)) : Fd();
  int number = 0;
  if (read(channel_.get(), &number, sizeof number) != sizeof number) return {};
  Fd listener = copy_descriptor(open_pidfd(pid_).get(), number);
  if (!listener)
    throw_cannot_seal("berm may not reach into its own child (pidfd_getfd: " + error_text(errno) + ")");
  return listener;
}

void Child::release(int error) {
  send(channel_.get(), &error, sizeof error, MSG_NOSIGNAL);
  channel_.reset();
}

}  // namespace berm
