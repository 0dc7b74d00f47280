#include "launcher/base/processes/program_names.h"

#include "launcher/base/processes/process.h"
#include "policy/support/clock.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"

namespace berm {

std::string ProgramNames::name_of(pid_t pid) {
  {
    const std::lock_guard lock(mutex_);
    const Entry& entry = entries_[pid % std::size(entries_)];
    if (entry.pid == pid && entry.expires > monotonic_ns()) return entry.name;
  }
  std::string name = read_file(proc_path(pid, "comm")).value_or("");
  if (name.ends_with('\n')) name.pop_back();
  remember(pid, name);
  return name;
}

void ProgramNames::note_exec(pid_t pid, const std::string& path) {
  constexpr size_t kKernelLength = 15;
  remember(pid, std::string(berm::name_of(path).substr(0, kKernelLength)));
}

void ProgramNames::remember(pid_t pid, std::string name) {
  // Too short a time for the pid to come round again.
  constexpr uint64_t kLifetime = 200 * kMillisecond;
  const std::lock_guard lock(mutex_);
  entries_[pid % std::size(entries_)] = {pid, monotonic_ns() + kLifetime, std::move(name)};
}

}  // namespace berm
