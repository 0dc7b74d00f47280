#include "tests/harness/child.h"

#include <fcntl.h>
#include <grp.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <pty.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/text.h"

namespace berm::test {
namespace {

constexpr int kTickMilliseconds = 10;

Words lines_of(const std::string& text) {
  Words lines = split(text, '\n');
  if (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

std::vector<char*> pointers_to(const Words& words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

void make_pipe(Fd& reader, Fd& writer) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw_errno("pipe");
  reader.reset(ends[0]);
  writer.reset(ends[1]);
}

// Appends what is waiting. Closes `fd` at its end, which for a pty is EIO.
void drain(Fd& fd, std::string& text) {
  char buffer[16384];
  while (fd) {
    const ssize_t count = read(fd.get(), buffer, sizeof buffer);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (count <= 0) return fd.reset();
    text.append(buffer, count);
  }
}

void collect_tree(pid_t pid, std::vector<pid_t>& tree) {
  tree.push_back(pid);
  const std::string tasks = "/proc/" + std::to_string(pid) + "/task/";
  for (const DirectoryEntry& task : list_directory(tasks).value_or(std::vector<DirectoryEntry>())) {
    for (const std::string& child : split(read_file(tasks + task.name + "/children").value_or(""), ' ')) {
      if (!child.empty()) collect_tree(std::stoi(child), tree);
    }
  }
}

// The test may have threads, so this makes system calls only.
[[noreturn]] void become(const Child::Launch& launch, const Fd (&streams)[3], char** argv, char** envp) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  umask(022);
  bool ready = setsid() >= 0;
  for (int fd = 0; fd < 3; ++fd) ready = ready && dup2(streams[fd].get(), fd) == fd;
  close_range(3, ~0U, 0);
  if (launch.terminal) ready = ready && ioctl(0, TIOCSCTTY, 0) == 0;
  if (launch.user != geteuid()) {
    // Opening /dev/stdout checks the owner of the pipe or terminal.
    for (int fd = 0; fd < 3; ++fd) ready = ready && fchown(fd, launch.user, launch.user) == 0;
    ready = ready && setgroups(0, nullptr) == 0 && setgid(launch.user) == 0 && setuid(launch.user) == 0;
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (ready && chdir(launch.directory.c_str()) == 0) execve(launch.program.c_str(), argv, envp);
  perror("the test could not start its program");
  _exit(99);
}

}  // namespace

Words Result::lines() const { return lines_of(out); }
std::string Result::answers() const { return join(lines(), " "); }

Words Result::refusals() const {
  Words found = lines_of(err);
  constexpr std::string_view kStart = "berm: refused ";
  std::erase_if(found, [&](const std::string& line) {
    return !line.starts_with(kStart) || isdigit(line[kStart.size()]);
  });
  return found;
}

std::ostream& operator<<(std::ostream& stream, const Result& result) {
  stream << "exit code " << result.exit_code << "\n--- stdout\n" << result.out;
  return stream << "--- stderr\n" << result.err;
}

Child::Child(const Launch& launch) : description_(shell_words(launch.arguments)) {
  std::signal(SIGPIPE, SIG_IGN);
  Fd streams[3];
  if (launch.terminal) {
    int ours = -1, theirs = -1;
    const winsize size{24, 80, 0, 0};
    if (openpty(&ours, &theirs, nullptr, nullptr, &size) != 0) throw_errno("openpty");
    terminal_.reset(ours);
    in_.reset(dup(ours));
    out_.reset(dup(ours));
    for (Fd& stream : streams) stream.reset(dup(theirs));
    close(theirs);
  } else {
    make_pipe(streams[0], in_);
    make_pipe(out_, streams[1]);
    make_pipe(err_, streams[2]);
  }
  for (const Fd* fd : {&in_, &out_, &err_}) fcntl(fd->get(), F_SETFL, O_NONBLOCK);

  std::vector<char*> argv = pointers_to(launch.arguments), envp = pointers_to(launch.environment);
  pid_ = fork();
  if (pid_ < 0) throw_errno("fork");
  if (pid_ == 0) become(launch, streams, argv.data(), envp.data());
  pidfd_.reset(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
}

Child::~Child() { kill_tree(); }

void Child::feed(std::string_view bytes) {
  unsent_ += bytes;
  await([&] { return unsent_.empty() || ended_; }, "its input to be read");
}

void Child::signal(int number) const {
  if (!ended_) kill(pid_, number);
}

void Child::resize_terminal(int rows, int columns) const {
  const winsize size{static_cast<unsigned short>(rows), static_cast<unsigned short>(columns), 0, 0};
  if (ioctl(terminal_.get(), TIOCSWINSZ, &size) != 0) throw_errno("TIOCSWINSZ");
}

bool Child::wait_for_output(std::string_view text) { return wait_for_text(result_.out, seen_out_, text); }
bool Child::wait_for_error(std::string_view text) { return wait_for_text(result_.err, seen_err_, text); }
bool Child::wait_until(const std::function<bool()>& condition) { return await(condition, "a condition"); }

const Result& Child::so_far() {
  pump(0);
  return result_;
}

bool Child::running() {
  pump(0);
  return !ended_;
}

Result Child::finish(int deadline_seconds) {
  if (!terminal_) in_.reset();
  if (!await([&] { return ended_; }, "its end", deadline_seconds)) kill_tree();
  return result_;
}

bool Child::await(const std::function<bool()>& condition, std::string_view what, int seconds) {
  const uint64_t deadline = monotonic_ns() + seconds * kSecond;
  for (pump(0); !condition(); pump(kTickMilliseconds)) {
    if (ended_ || monotonic_ns() > deadline) {
      ADD_FAILURE() << description_ << (ended_ ? "\nended" : "\ntimed out") << " while the test waited for "
                    << what << "\n"
                    << result_;
      return false;
    }
  }
  return true;
}

bool Child::wait_for_text(const std::string& stream, size_t& seen, std::string_view text) {
  const auto appeared = [&] { return stream.find(text, seen) != std::string::npos; };
  if (!await(appeared, "\"" + escaped(text) + "\"")) return false;
  seen = stream.find(text, seen) + text.size();
  return true;
}

void Child::pump(int milliseconds) {
  pollfd waits[] = {{out_.get(), POLLIN, 0},
                    {err_.get(), POLLIN, 0},
                    {pidfd_.get(), POLLIN, 0},
                    {unsent_.empty() ? -1 : in_.get(), POLLOUT, 0}};
  poll(waits, std::size(waits), milliseconds);
  if (!unsent_.empty()) {
    const ssize_t count = write(in_.get(), unsent_.data(), unsent_.size());
    if (count > 0) unsent_.erase(0, count);
    if (count < 0 && errno != EAGAIN) unsent_.clear();
  }
  // Reap before reading, so that nothing it printed is missed.
  int status = 0;
  if (!ended_ && waitpid(pid_, &status, WNOHANG) == pid_) {
    ended_ = true;
    result_.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    result_.exit_code = WIFSIGNALED(status) ? 128 + result_.signal : WEXITSTATUS(status);
  }
  drain(out_, result_.out);
  drain(err_, result_.err);
}

void Child::kill_tree() {
  if (ended_) return;
  std::vector<pid_t> tree;
  collect_tree(pid_, tree);
  kill(-pid_, SIGKILL);
  for (const pid_t member : tree) kill(member, SIGKILL);
  waitpid(pid_, nullptr, 0);
  ended_ = true;
}

bool wait_until(const std::function<bool()>& condition) {
  const uint64_t deadline = monotonic_ns() + kDeadlineSeconds * kSecond;
  while (!condition()) {
    if (monotonic_ns() > deadline) {
      ADD_FAILURE() << "timed out while the test waited for a condition";
      return false;
    }
    poll(nullptr, 0, kTickMilliseconds);
  }
  return true;
}

char process_state(pid_t pid) {
  const std::string stat = read_file("/proc/" + std::to_string(pid) + "/stat").value_or("");
  const size_t name_end = stat.rfind(") ");
  return name_end == std::string::npos ? '\0' : stat[name_end + 2];
}

bool wait_until_blocked(pid_t pid) {
  return wait_until([&] {
    const auto threads = list_directory("/proc/" + std::to_string(pid) + "/task");
    return threads && std::all_of(threads->begin(), threads->end(), [](const DirectoryEntry& thread) {
             const char state = process_state(std::stoi(thread.name));
             return state == 'S' || state == 'D';
           });
  });
}

bool is_alive(pid_t pid) {
  const char state = process_state(pid);
  return state != '\0' && state != 'Z' && state != 'X';
}

}  // namespace berm::test
