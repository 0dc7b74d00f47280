#include "launcher/guards/resources/tree.h"

#include <sys/resource.h>

#include <csignal>
#include <cstdlib>
#include <map>
#include <set>

#include "launcher/base/processes/helper.h"
#include "policy/support/clock.h"
#include "policy/support/files.h"
#include "policy/support/text.h"

namespace berm {
namespace {

void add_process(pid_t pid, Tree& tree) {
  if (auto process = process_info(pid)) tree.push_back(std::move(*process));
}

void add_children(pid_t pid, int threads, Tree& tree) {
  std::vector<DirectoryEntry> tasks{{std::to_string(pid), 0}};
  if (threads != 1) tasks = list_directory(proc_path(pid, "task")).value_or(tasks);
  for (const DirectoryEntry& task : tasks) {
    for (const std::string& child :
         split(read_file(proc_path(pid, "task/" + task.name + "/children")).value_or(""), ' ')) {
      if (!child.empty()) add_process(static_cast<pid_t>(strtol(child.c_str(), nullptr, 10)), tree);
    }
  }
}

std::optional<uint64_t> number_after(const std::string& text, std::string_view label) {
  const size_t at = text.find(label);
  if (at == std::string::npos) return std::nullopt;
  return strtoull(text.c_str() + at + label.size(), nullptr, 10);
}

uint64_t nanoseconds(const timeval& time) { return time.tv_sec * kSecond + time.tv_usec * 1000; }

bool is_still(char state) { return state == 'T' || state == 't' || state == 'Z'; }

void wait_until_still(pid_t pid) {
  for (int attempt = 0; attempt < 200; ++attempt) {
    const auto process = process_info(pid);
    if (!process || is_still(process->state)) return;
    usleep(500);
  }
}

}  // namespace

Tree sample_tree() {
  // Following the kernel's lists of children costs by the size of the run, not of the machine.
  static const bool lists_children = access("/proc/thread-self/children", R_OK) == 0;
  Tree tree;
  if (!lists_children) {
    for (const pid_t pid : descendants_of(getpid())) add_process(pid, tree);
    return tree;
  }
  add_children(getpid(), 0, tree);
  std::erase_if(tree, [](const ProcessInfo& process) { return is_helper(process.pid); });
  for (size_t next = 0; next < tree.size(); ++next) add_children(tree[next].pid, tree[next].threads, tree);
  return tree;
}

uint64_t task_count(const Tree& tree) {
  uint64_t count = 0;
  for (const ProcessInfo& process : tree) count += process.threads;
  return count;
}

uint64_t cpu_time_ns(const Tree& tree) {
  uint64_t ticks = 0;
  for (const ProcessInfo& process : tree) ticks += process.cpu_ticks;
  rusage reaped{};
  getrusage(RUSAGE_CHILDREN, &reaped);
  return ticks * (kSecond / sysconf(_SC_CLK_TCK)) + nanoseconds(reaped.ru_utime) +
         nanoseconds(reaped.ru_stime);
}

uint64_t bytes_moved(const Tree& tree) {
  uint64_t bytes = 0;
  for (const ProcessInfo& process : tree) {
    const std::string io = read_file(proc_path(process.pid, "io")).value_or("");
    bytes += number_after(io, "rchar:").value_or(0) + number_after(io, "wchar:").value_or(0);
  }
  return bytes;
}

uint64_t resident_bytes(const ProcessInfo& process) { return process.resident_pages * sysconf(_SC_PAGESIZE); }

uint64_t held_bytes(const ProcessInfo& process) {
  const std::string totals = read_file(proc_path(process.pid, "smaps_rollup")).value_or("");
  const auto anonymous = number_after(totals, "Pss_Anon:");
  if (!anonymous) return resident_bytes(process);
  return 1024 * (*anonymous + number_after(totals, "Pss_Shmem:").value_or(0) +
                 number_after(totals, "SwapPss:").value_or(0));
}

// A shell that saw its job stop would take the terminal back. So a shell is stopped before its jobs and
// continued after them, and never sees it.
bool Pause::add(const Tree& tree) {
  const std::set<pid_t> known(stopped_.begin(), stopped_.end());
  std::map<pid_t, pid_t> groups;
  for (const ProcessInfo& process : tree) {
    groups[process.pid] = process.group;
    if (is_still(process.state) || known.contains(process.pid)) continue;
    const auto parent = groups.find(process.parent);
    if (process.terminal != 0 && parent != groups.end() && parent->second != process.group) {
      wait_until_still(process.parent);
    }
    if (kill(process.pid, SIGSTOP) == 0) stopped_.push_back(process.pid);
  }
  return stopped_.size() > known.size();
}

Pause::~Pause() {
  for (auto pid = stopped_.rbegin(); pid != stopped_.rend(); ++pid) kill(*pid, SIGCONT);
}

}  // namespace berm
