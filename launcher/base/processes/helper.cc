#include "launcher/base/processes/helper.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <mutex>
#include <set>

#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/files.h"

namespace berm {
namespace {

std::mutex keepers_mutex;
std::set<pid_t>& keepers() {
  static std::set<pid_t> pids;
  return pids;
}

[[noreturn]] void become_helper(char* const* argv, char* const* environment, const char* directory) {
  setsid();
  for (int number = 1; number < NSIG; ++number) signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  if (chdir(directory) == 0) execve(argv[0], argv, environment);
  _exit(127);
}

// The keeper stands between the supervisor and the helper as a subreaper, so that the helper's orphans stay
// apart from the run's. It sends the helper's exit code down `channel`, and kills it if that closes first.
[[noreturn]] void keep(int channel, char* const* argv, char* const* environment, const char* directory) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  setsid();
  const pid_t helper = _Fork();
  if (helper == 0) become_helper(argv, environment, directory);
  if (helper < 0) _exit(0);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) close(stream);
  pollfd watched[] = {{channel, POLLIN, 0},
                      {static_cast<int>(syscall(SYS_pidfd_open, helper, 0)), POLLIN, 0}};
  while (poll(watched, 2, -1) < 0) {
  }
  if (watched[1].revents == 0) {
    kill(-helper, SIGKILL);
    kill(helper, SIGKILL);
  }
  int status = 0;
  waitpid(helper, &status, 0);
  const int code = exit_code_of(status);
  send(channel, &code, sizeof code, MSG_NOSIGNAL);
  while (wait(nullptr) > 0) {
  }
  _exit(0);
}

}  // namespace

std::vector<char*> c_strings(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

int exit_code_of(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

Helper::Helper(const std::vector<std::string>& argv, const Options& options)
    : output_(memfd_create("berm-output", MFD_CLOEXEC)) {
  const Fd input(memfd_create("berm-input", MFD_CLOEXEC));
  const Fd null(open("/dev/null", O_WRONLY | O_CLOEXEC));
  int ends[2];
  if (!output_ || !input || !null || !write_all(input.get(), options.input) ||
      lseek(input.get(), 0, SEEK_SET) != 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    throw_errno("cannot start a helper program");
  }
  channel_.reset(ends[0]);
  const Fd theirs(ends[1]);
  const std::vector<char*> arguments = c_strings(argv);
  const std::vector<char*> variables =
      options.environment ? c_strings(*options.environment) : std::vector<char*>();

  const std::lock_guard lock(keepers_mutex);
  const pid_t keeper = _Fork();
  if (keeper < 0) throw_errno("cannot start a helper program");
  if (keeper == 0) {
    constexpr int kChannel = 3;
    dup2(options.input_descriptor >= 0 ? options.input_descriptor : input.get(), STDIN_FILENO);
    dup2(options.output_descriptor >= 0 ? options.output_descriptor : output_.get(), STDOUT_FILENO);
    dup2(options.error_descriptor >= 0 ? options.error_descriptor : null.get(), STDERR_FILENO);
    dup3(theirs.get(), kChannel, O_CLOEXEC);
    closefrom(kChannel + 1);
    keep(kChannel, arguments.data(), options.environment ? variables.data() : environ,
         options.directory.c_str());
  }
  keepers().insert(keeper);
}

std::optional<int> Helper::wait(uint64_t timeout_ns) {
  pollfd watched{channel_.get(), POLLIN, 0};
  const auto milliseconds = static_cast<int>(std::min<uint64_t>(timeout_ns / kMillisecond, INT_MAX));
  if (!exit_code_ && poll(&watched, 1, milliseconds) > 0) {
    int code = 0;
    exit_code_ = read(channel_.get(), &code, sizeof code) == sizeof code ? code : 127;
  }
  return exit_code_;
}

std::string Helper::output() const { return read_file(descriptor_path(output_.get())).value_or(""); }

bool is_helper(pid_t pid) {
  const std::lock_guard lock(keepers_mutex);
  return keepers().contains(pid);
}

bool has_helpers() {
  const std::lock_guard lock(keepers_mutex);
  return !keepers().empty();
}

void remember_helper(pid_t pid) {
  const std::lock_guard lock(keepers_mutex);
  keepers().insert(pid);
}

void forget_helper(pid_t pid) {
  const std::lock_guard lock(keepers_mutex);
  keepers().erase(pid);
}

}  // namespace berm
