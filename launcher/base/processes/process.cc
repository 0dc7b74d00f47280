#include "launcher/base/processes/process.h"

#include <poll.h>
#include <sys/syscall.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <map>

#include "launcher/base/processes/descriptors.h"
#include "launcher/base/processes/helper.h"
#include "launcher/base/processes/relay.h"
#include "policy/support/files.h"
#include "policy/support/text.h"

namespace berm {

std::string proc_path(pid_t pid, const std::string& entry) {
  return "/proc/" + std::to_string(pid) + "/" + entry;
}

std::optional<ProcessInfo> process_info(pid_t pid) {
  const auto text = read_file(proc_path(pid, "stat"));
  // The name may hold spaces and brackets, so the fields are counted from the last bracket.
  const size_t close = text ? text->rfind(')') : std::string::npos;
  if (close == std::string::npos || close + 2 >= text->size()) return std::nullopt;
  const size_t open = text->find('(');
  constexpr int kLastField = 52;
  constexpr uint64_t kForkedWithoutExec = 0x40;
  uint64_t fields[kLastField + 1] = {};  // numbered as in proc(5)
  // This is on the path of every exec. The fields that may be negative are not used, and stay 0.
  const char* const end = text->data() + text->size();
  const char* at = text->data() + close + 3;
  for (int field = 4; field <= kLastField && at != end; ++field)
    at = std::find(std::from_chars(at + 1, end, fields[field]).ptr, end, ' ');
  return ProcessInfo{.pid = pid,
                     .parent = static_cast<pid_t>(fields[4]),
                     .group = static_cast<pid_t>(fields[5]),
                     .session = static_cast<pid_t>(fields[6]),
                     .terminal = fields[7],
                     .state = (*text)[close + 2],
                     .start_time = fields[22],
                     .cpu_ticks = fields[14] + fields[15] + fields[16] + fields[17],
                     .resident_pages = fields[24],
                     .threads = static_cast<int>(fields[20]),
                     .wait_status = static_cast<int>(fields[52]),
                     .has_execed = (fields[9] & kForkedWithoutExec) == 0,
                     .name = text->substr(open + 1, close - open - 1)};
}

bool thread_lives(pid_t tid) {
  const auto info = process_info(tid);
  return info && info->state != 'Z' && info->state != 'X';
}

std::vector<std::string> process_arguments(pid_t pid) {
  std::vector<std::string> words = split(read_file(proc_path(pid, "cmdline")).value_or(""), '\0');
  if (words.back().empty()) words.pop_back();
  return words;
}

bool is_descendant(pid_t pid, pid_t ancestor) {
  // An ancestor that exits during the walk breaks the chain; its children have a new parent by then.
  for (int attempt = 0; attempt < 8; ++attempt) {
    auto info = process_info(pid);
    if (!info) return false;
    while (info && info->parent != ancestor && info->parent > 0) info = process_info(info->parent);
    if (info) return info->parent == ancestor && !is_helper(info->pid);
  }
  return false;
}

std::vector<pid_t> descendants_of(pid_t ancestor) {
  std::multimap<pid_t, pid_t> children;
  for (const auto& entry : list_directory("/proc").value_or(std::vector<DirectoryEntry>())) {
    const auto pid = static_cast<pid_t>(strtol(entry.name.c_str(), nullptr, 10));
    if (pid <= 0 || is_helper(pid)) continue;
    if (const auto info = process_info(pid)) children.emplace(info->parent, pid);
  }
  std::vector<pid_t> found{ancestor};
  for (size_t next = 0; next < found.size(); ++next) {
    const auto [first, last] = children.equal_range(found[next]);
    for (auto child = first; child != last; ++child) found.push_back(child->second);
    children.erase(first, last);
  }
  found.erase(found.begin());
  return found;
}

std::string directory_of(pid_t pid) { return read_link(proc_path(pid, "cwd")).value_or(""); }

bool has_only_helpers() {
  const auto threads = list_directory("/proc/self/task");
  return threads && std::ranges::all_of(*threads, [](const DirectoryEntry& thread) {
           const auto children = read_file("/proc/self/task/" + thread.name + "/children");
           return children && std::ranges::all_of(split(*children, ' '), [](const std::string& child) {
                    return child.empty() || is_helper(std::stoi(child));
                  });
         });
}

Fd open_pidfd(pid_t pid) { return Fd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))); }

Fd copy_descriptor(int pidfd, int fd) { return Fd(static_cast<int>(syscall(SYS_pidfd_getfd, pidfd, fd, 0))); }

void write_to_stderr_of(pid_t pid, std::string_view text) {
  if (text.empty()) return;
  const Fd stream = can_copy_descriptors() ? copy_descriptor(open_pidfd(pid).get(), STDERR_FILENO)
                                           : reopen_for_writing(pid, STDERR_FILENO);
  termios terminal{};
  if (!stream || (tcgetattr(stream.get(), &terminal) == 0 && (terminal.c_lflag & ICANON) == 0)) return;
  // The program can fill the pipe between the poll and the write.
  Relay::about_to_block();
  constexpr int kPatienceMs = 1000;
  pollfd room{stream.get(), POLLOUT, 0};
  if (poll(&room, 1, kPatienceMs) == 1 && room.revents == POLLOUT) write_all(stream.get(), text);
}

}  // namespace berm
