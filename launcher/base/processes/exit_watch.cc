#include "launcher/base/processes/exit_watch.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include <cstring>
#include <system_error>

#include "launcher/base/processes/helper.h"
#include "launcher/base/processes/process.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// The first version of the kernel's struct pidfd_info, which older headers lack.
struct PidfdInfo {
  uint64_t mask;
  uint64_t cgroup;
  uint32_t thread;
  uint32_t process;
  uint32_t parent;
  uint32_t users_and_groups[8];
  int32_t wait_status;
};
constexpr int kBatch = 64;
constexpr uint64_t kInfoExit = 1U << 3;

bool ask_kernel(const Fd& pidfd, PidfdInfo& info) {
  info = {.mask = kInfoExit};
  return pidfd && ioctl(pidfd.get(), _IOWR(0xFF, 11, PidfdInfo), &info) == 0;
}

std::optional<int> status_after_reaping(const Fd& pidfd) {
  PidfdInfo info{};
  if (!kernel_keeps_exit_status() || !ask_kernel(pidfd, info) || (info.mask & kInfoExit) == 0) {
    return std::nullopt;
  }
  return exit_code_of(info.wait_status);
}

bool is_zombie(const ProcessInfo& info) {
  return (info.state == 'Z' || info.state == 'X') && info.threads <= 1;
}

}  // namespace

bool kernel_keeps_exit_status() {
  // Linux 6.13 has the ioctl without the status, and a live process cannot show the difference.
  static const bool keeps = [] {
    utsname system{};
    PidfdInfo info{};
    return environment_value("BERM_TEST_NO_PIDFD_INFO").empty() && uname(&system) == 0 &&
           strverscmp(system.release, "6.15") >= 0 && ask_kernel(open_pidfd(getpid()), info);
  }();
  return keeps;
}

pid_t parent_by_pidfd(const Fd& pidfd) {
  PidfdInfo info{};
  return ask_kernel(pidfd, info) ? static_cast<pid_t>(info.parent) : 0;
}

void ProcessHandle::learn_start_time() {
  const auto info = start_time == 0 ? process_info(pid) : std::nullopt;
  if (info && running()) start_time = info->start_time;
}

void ProcessHandle::drop_pidfd() {
  learn_start_time();
  pidfd.reset();
}

bool ProcessHandle::running() const {
  if (pidfd) {
    pollfd ended{.fd = pidfd.get(), .events = POLLIN};
    return poll(&ended, 1, 0) <= 0;
  }
  const auto info = process_info(pid);
  return info && info->start_time == start_time && !is_zombie(*info);
}

std::optional<int> ProcessHandle::exit_code() const {
  if (const auto code = status_after_reaping(pidfd)) return code;
  const auto info = process_info(pid);
  if (info && info->start_time == start_time && is_zombie(*info)) return exit_code_of(info->wait_status);
  return status_after_reaping(pidfd);  // it may have been reaped since the first try
}

bool ExitWatch::add(int pidfd, pid_t pid) {
  if (!all_) all_.reset(epoll_create1(EPOLL_CLOEXEC));
  epoll_event event{.events = EPOLLIN | EPOLLONESHOT, .data = {.fd = pid}};
  return epoll_ctl(all_.get(), EPOLL_CTL_ADD, pidfd, &event) == 0;
}

void ExitWatch::make_urgent(int pidfd) {
  if (!urgent_) {
    urgent_.reset(epoll_create1(EPOLL_CLOEXEC));
    stop_.reset(eventfd(0, EFD_CLOEXEC));
    epoll_event stopping{.events = EPOLLIN, .data = {.fd = stop_.get()}};
    try {
      if (epoll_ctl(urgent_.get(), EPOLL_CTL_ADD, stop_.get(), &stopping) == 0)
        thread_ = std::thread([this] { wait_for_exits(); });
    } catch (const std::system_error&) {
      // With no thread to be had, an end is noticed at the next take_ended().
    }
  }
  epoll_event event{.events = EPOLLIN | EPOLLONESHOT, .data = {.fd = pidfd}};
  epoll_ctl(urgent_.get(), EPOLL_CTL_ADD, pidfd, &event);
}

std::vector<pid_t> ExitWatch::take_ended() {
  std::vector<pid_t> ended;
  epoll_event events[kBatch];
  for (int count = kBatch; all_ && count == kBatch;) {
    count = epoll_wait(all_.get(), events, kBatch, 0);
    for (int i = 0; i < count; ++i) ended.push_back(pid_t{events[i].data.fd});
  }
  return ended;
}

void ExitWatch::stop() {
  if (!thread_.joinable()) return;
  eventfd_write(stop_.get(), 1);
  thread_.join();
}

void ExitWatch::wait_for_exits() {
  for (epoll_event events[kBatch];;) {
    const int count = epoll_wait(urgent_.get(), events, kBatch, -1);
    if (count < 0 && errno != EINTR) return;
    for (int i = 0; i < count; ++i) {
      if (events[i].data.fd == stop_.get()) return;
    }
    on_exit_();
  }
}

}  // namespace berm
