#include "launcher/guards/resources/cgroup.h"

#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "policy/support/error.h"
#include "policy/support/fd.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr std::string_view kPrefix = "berm-";
constexpr uint64_t kPeriodMicroseconds = 100'000;
constexpr uint64_t kMostTasks = 4'194'304;  // pids.max takes no more

const char* controller_for(Resource resource) {
  constexpr const char* kControllers[] = {"memory", "cpu", "pids"};
  return kControllers[static_cast<size_t>(resource)];
}

bool put(const std::string& group, const char* file, std::string_view value) {
  const Fd fd(open(join_path(group, file).c_str(), O_WRONLY | O_CLOEXEC));
  return fd && write_all(fd.get(), value);
}

std::vector<std::string> words_in(const std::string& group, const char* file) {
  std::string text = read_file(join_path(group, file)).value_or("");
  std::replace(text.begin(), text.end(), '\n', ' ');
  std::vector<std::string> words = split(text, ' ');
  std::erase(words, "");
  return words;
}

bool contains(const std::vector<std::string>& words, std::string_view word) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

// The directory of this process's cgroup, or "".
std::string own_cgroup() {
  for (const std::string& line : split(read_file("/proc/self/cgroup").value_or(""), '\n')) {
    if (!line.starts_with("0::/") || line.starts_with("0::/..")) continue;
    for (const char* mount : {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"}) {
      std::string directory = mount + (line == "0::/" ? "" : line.substr(3));
      // In a container the mount may show another part of the tree.
      if (access(join_path(directory, "cgroup.controllers").c_str(), F_OK) == 0 &&
          contains(words_in(directory, "cgroup.procs"), std::to_string(getpid()))) {
        return directory;
      }
    }
  }
  return "";
}

// A supervisor that was killed leaves its group behind. Only an empty one can be removed.
void remove_abandoned(const std::string& parent) {
  for (const DirectoryEntry& entry : list_directory(parent).value_or(std::vector<DirectoryEntry>())) {
    if (!entry.name.starts_with(kPrefix)) continue;
    char* end = nullptr;
    const auto owner = static_cast<pid_t>(strtol(entry.name.c_str() + kPrefix.size(), &end, 10));
    if (owner <= 0 || std::string_view(end) != "-run") continue;
    if (kill(owner, 0) != 0 && errno == ESRCH) rmdir(join_path(parent, entry.name).c_str());
  }
}

// Sets `made` only if it succeeds.
bool make_group(const std::string& parent, const char* role, std::string& made) {
  const std::string group = join_path(parent, std::string(kPrefix) + std::to_string(getpid()) + "-" + role);
  if (mkdir(group.c_str(), 0755) != 0) return false;
  made = group;
  return true;
}

bool set_limit(const std::string& group, Resource resource, uint64_t limit) {
  switch (resource) {
    case Resource::kMemory:
      // Otherwise the limit would only push the run into swap. The file is absent where swap is not counted.
      put(group, "memory.swap.max", "0");
      return put(group, "memory.max", std::to_string(limit));
    case Resource::kCpu:
      return put(
          group, "cpu.max",
          std::to_string(limit * kPeriodMicroseconds / 100) + " " + std::to_string(kPeriodMicroseconds));
    case Resource::kProcesses:
      return put(group, "pids.max", std::to_string(std::min(limit, kMostTasks)));
  }
  return false;
}

}  // namespace

RuleKey rule_for(Resource resource) {
  constexpr RuleKey kKeys[] = {RuleKey::kMemory, RuleKey::kCpu, RuleKey::kProcesses};
  return kKeys[static_cast<size_t>(resource)];
}

uint64_t limit_of(const Policy::Resources& limits, Resource resource) {
  const uint64_t values[] = {limits.memory, limits.cpu_percent, limits.processes};
  return values[static_cast<size_t>(resource)];
}

Cgroup::Cgroup(const Policy::Resources& limits) {
  const auto is_limited = [&](Resource resource) { return limit_of(limits, resource) != kUnlimited; };
  if (std::none_of(std::begin(kResources), std::end(kResources), is_limited)) return;
  set_up(limits);
  if (std::find(std::begin(held_), std::end(held_), true) == std::end(held_)) tear_down();
}

Cgroup::~Cgroup() { tear_down(); }

void Cgroup::set_up(const Policy::Resources& limits) {
  own_ = own_cgroup();
  if (own_.empty()) {
    obstacle_ = "cgroup v2 is not mounted";
    return;
  }
  const std::vector<std::string> offered = words_in(own_, "cgroup.controllers");
  std::vector<std::string> wanted;
  for (const Resource resource : kResources) {
    if (limit_of(limits, resource) == kUnlimited) continue;
    if (contains(offered, controller_for(resource))) {
      wanted.emplace_back(controller_for(resource));
    } else {
      obstacle_ = "berm's cgroup is not given that controller";
    }
  }
  if (wanted.empty()) return;

  remove_abandoned(own_);
  if (!make_group(own_, "run", run_)) {
    obstacle_ = "berm's cgroup is not delegated (" + error_text(errno) + ")";
    return;
  }
  if (!hand_down(wanted)) obstacle_ = "berm shares its cgroup with other processes";
  for (const Resource resource : kResources) {
    const uint64_t limit = limit_of(limits, resource);
    held_[static_cast<size_t>(resource)] = limit != kUnlimited && set_limit(run_, resource, limit);
  }
}

bool Cgroup::hand_down(const std::vector<std::string>& controllers) {
  const std::vector<std::string> already = words_in(own_, "cgroup.subtree_control");
  for (const std::string& controller : controllers) {
    if (contains(already, controller)) continue;
    if (aside_.empty() && !step_aside()) return false;
    if (!put(own_, "cgroup.subtree_control", "+" + controller)) return false;
    enabled_.push_back(controller);
  }
  return true;
}

// A cgroup that holds a process cannot hand controllers down.
bool Cgroup::step_aside() {
  if (words_in(own_, "cgroup.procs") != std::vector{std::to_string(getpid())}) return false;
  return make_group(own_, "supervisor", aside_) && put(aside_, "cgroup.procs", "0");
}

void Cgroup::tear_down() {
  if (!run_.empty()) rmdir(run_.c_str());
  for (const std::string& controller : enabled_) put(own_, "cgroup.subtree_control", "-" + controller);
  if (!aside_.empty()) {
    for (const std::string& pid : words_in(aside_, "cgroup.procs")) put(own_, "cgroup.procs", pid);
    rmdir(aside_.c_str());
  }
  run_.clear();
  enabled_.clear();
  aside_.clear();
}

void Cgroup::join() const {
  if (!run_.empty() && !put(run_, "cgroup.procs", "0"))
    throw_errno("cannot join the cgroup " + escaped(run_));
}

uint64_t Cgroup::violations(Resource resource) const {
  if (!holds(resource) || resource == Resource::kCpu) return 0;
  const bool memory = resource == Resource::kMemory;
  const std::vector<std::string> words = words_in(run_, memory ? "memory.events" : "pids.events");
  const auto name = std::find(words.begin(), words.end(), memory ? "oom_kill" : "max");
  return words.end() - name < 2 ? 0 : strtoull(name[1].c_str(), nullptr, 10);
}

}  // namespace berm
