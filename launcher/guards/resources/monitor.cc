#include "launcher/guards/resources/monitor.h"

#include <sys/resource.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "policy/support/clock.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr uint64_t kSampleInterval = 50 * kMillisecond;
constexpr uint64_t kCgroupInterval = 500 * kMillisecond;
constexpr uint64_t kLongestSleep = 3600 * kSecond;
constexpr uint64_t kLongestPause = 2 * kSecond;
// Room for the user's other programs to grow while the run lasts.
constexpr uint64_t kSpareTasks = 2048;

// In the largest unit that divides it.
std::string in_units(uint64_t value, std::initializer_list<std::pair<uint64_t, const char*>> units) {
  const auto* unit =
      std::find_if(units.begin(), units.end() - 1, [&](const auto& each) { return value % each.first == 0; });
  return std::to_string(value / unit->first) + unit->second;
}

std::string duration_text(uint64_t nanoseconds) {
  return in_units(nanoseconds,
                  {{3600 * kSecond, "h"}, {60 * kSecond, "min"}, {kSecond, "s"}, {kMillisecond, "ms"}});
}

std::string limit_text(uint64_t bytes) {
  return in_units(
      bytes, {{1'000'000'000, "GB"}, {1 << 30, "GiB"}, {1'000'000, "MB"}, {1 << 20, "MiB"}, {1, " bytes"}});
}

}  // namespace

ResourceMonitor::ResourceMonitor(const Policy::Resources& limits, bool enforces, Listener listener)
    : limits_(limits),
      enforces_(enforces),
      listener_(std::move(listener)),
      cgroup_(enforces ? limits : Policy::Resources()) {}

ResourceMonitor::~ResourceMonitor() { stop(); }

bool ResourceMonitor::samples(Resource resource) const {
  return limit_of(limits_, resource) != kUnlimited && !cgroup_.holds(resource);
}

void ResourceMonitor::enter() const {
  cgroup_.join();
  if (!enforces_ || !samples(Resource::kProcesses)) return;
  // Forks can outrun sampling. RLIMIT_NPROC counts all of the user's tasks, so it is only a distant ceiling.
  struct sysinfo machine {};
  rlimit ceiling{};
  if (sysinfo(&machine) != 0 || getrlimit(RLIMIT_NPROC, &ceiling) != 0) return;
  ceiling.rlim_max = std::min<uint64_t>(ceiling.rlim_max, machine.procs + limits_.processes + kSpareTasks);
  ceiling.rlim_cur = std::min(ceiling.rlim_cur, ceiling.rlim_max);
  setrlimit(RLIMIT_NPROC, &ceiling);
}

void ResourceMonitor::start() {
  thread_ = std::thread([this] { watch(); });
}

void ResourceMonitor::stop() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  stopped_.notify_all();
  thread_.join();
}

bool ResourceMonitor::sleep_for(uint64_t nanoseconds) {
  std::unique_lock lock(mutex_);
  return !stopped_.wait_for(lock, std::chrono::nanoseconds(nanoseconds), [this] { return stopping_; });
}

void ResourceMonitor::watch() {
  const uint64_t began = monotonic_ns();
  last_active_.time_ns = last_charged_.time_ns = began;

  uint64_t interval = kLongestSleep;
  bool needs_tree = limits_.idle_timeout_ns != kUnlimited;
  if (needs_tree) interval = std::clamp(limits_.idle_timeout_ns / 10, kSampleInterval, 5 * kSecond);
  for (const Resource resource : kResources) {
    needs_tree |= samples(resource);
    if (samples(resource)) interval = kSampleInterval;
    if (cgroup_.holds(resource)) interval = std::min(interval, kCgroupInterval);
  }

  for (uint64_t cost = 0;;) {
    const uint64_t before = monotonic_ns();
    if (before - began >= limits_.timeout_ns) {
      listener_.timed_out("resources.timeout (" + duration_text(limits_.timeout_ns) + ") has passed");
      break;
    }
    // Sampling takes at most a tenth of a processor, however large the run.
    const uint64_t wait = std::min(std::max(interval, 10 * cost), limits_.timeout_ns - (before - began));
    if (!sleep_for(wait)) break;
    report_cgroup();
    if (!needs_tree) continue;

    const uint64_t now = monotonic_ns();
    if (now - before > wait + kSecond) note_activity();  // berm was suspended, and the run with it
    const uint64_t cpu_before = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    const Tree tree = sample_tree();
    if (limits_.idle_timeout_ns != kUnlimited && is_idle(tree, now)) {
      listener_.timed_out("the run did nothing for resources.idle_timeout (" +
                          duration_text(limits_.idle_timeout_ns) + ")");
      break;
    }
    if (samples(Resource::kProcesses)) limit_processes(tree);
    if (samples(Resource::kMemory)) limit_memory(tree);
    if (samples(Resource::kCpu) && enforces_) limit_cpu(tree, now);
    cost = std::min(clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before, 100 * kMillisecond);
  }
  report_cgroup();
}

bool ResourceMonitor::is_idle(const Tree& tree, uint64_t now) {
  const Reading reading{now, cpu_time_ns(tree),
                        bytes_moved(tree) + activity_.load(std::memory_order_relaxed)};
  // A waiting program's timers use a little time. The constant covers the rounding to clock ticks.
  const uint64_t idle_cpu = (now - last_active_.time_ns) / 100 + 20 * kMillisecond;
  if (reading.signs_of_life != last_active_.signs_of_life ||
      reading.cpu_ns > last_active_.cpu_ns + idle_cpu) {
    last_active_ = reading;
  }
  return now - last_active_.time_ns >= limits_.idle_timeout_ns;
}

Excess ResourceMonitor::excess(Resource resource, std::optional<ProcessInfo> process) const {
  const bool memory = resource == Resource::kMemory;
  return {resource,
          std::string(key_for(resource)) + " (" +
              (memory ? limit_text(limits_.memory) : std::to_string(limits_.processes)) + ") is used up.",
          memory ? "Work on less at a time." : "Run fewer jobs at once.", std::move(process)};
}

void ResourceMonitor::limit_memory(const Tree& tree) {
  uint64_t total = 0;
  for (const ProcessInfo& process : tree) total += resident_bytes(process);
  if (total <= limits_.memory) return;

  total = 0;
  std::vector<std::pair<uint64_t, const ProcessInfo*>> sizes;
  for (const ProcessInfo& process : tree) total += sizes.emplace_back(held_bytes(process), &process).first;
  std::sort(sizes.rbegin(), sizes.rend());
  for (const auto& [size, process] : sizes) {
    if (total <= limits_.memory) break;
    if (!enforces_ && std::exchange(noted_[static_cast<size_t>(Resource::kMemory)], true)) break;
    listener_.exceeded(excess(Resource::kMemory, *process));
    if (enforces_) kill(process->pid, SIGKILL);
    total -= size;
  }
}

std::optional<Excess> ResourceMonitor::check_exec() {
  if (!samples(Resource::kProcesses) || ++likely_tasks_ <= limits_.processes) return std::nullopt;
  const uint64_t tasks = task_count(sample_tree());
  likely_tasks_ = tasks;
  if (tasks <= limits_.processes) return std::nullopt;
  return excess(Resource::kProcesses);
}

void ResourceMonitor::limit_processes(const Tree& tree) {
  // Only check_exec() lowers the estimate, since execs that came during this walk would be lost.
  const uint64_t tasks = task_count(tree);
  uint64_t estimate = likely_tasks_;
  while (estimate < tasks && !likely_tasks_.compare_exchange_weak(estimate, tasks)) {
  }
  // A process that is just being refused its exec leaves by itself before the next sample.
  const bool was_over = std::exchange(was_over_processes_, tasks > limits_.processes);
  if (tasks <= limits_.processes || (!was_over && tasks < 2 * limits_.processes + 16)) return;
  if (!enforces_) {
    if (!std::exchange(noted_[static_cast<size_t>(Resource::kProcesses)], true)) {
      listener_.exceeded(excess(Resource::kProcesses));
    }
    return;
  }

  // What is still running would fork again as fast as it was killed.
  Pause pause;
  Tree still = tree;
  for (int round = 0; round < 16 && pause.add(still); ++round) still = sample_tree();
  // A zombie holds nothing that killing could free.
  std::erase_if(still,
                [](const ProcessInfo& process) { return process.state == 'Z' && process.threads == 1; });
  std::sort(still.begin(), still.end(), [](const ProcessInfo& a, const ProcessInfo& b) {
    return std::pair(a.start_time, a.pid) > std::pair(b.start_time, b.pid);
  });
  uint64_t left = task_count(still);
  if (left > limits_.processes) listener_.exceeded(excess(Resource::kProcesses, still.front()));
  for (const ProcessInfo& process : still) {
    if (left <= limits_.processes) break;
    kill(process.pid, SIGKILL);
    left -= process.threads;
  }
}

void ResourceMonitor::limit_cpu(const Tree& tree, uint64_t now) {
  const double share = static_cast<double>(limits_.cpu_percent) / 100;
  const Reading last = std::exchange(last_charged_, {now, cpu_time_ns(tree)});
  const uint64_t elapsed = now - last.time_ns;
  // A sample that missed a process makes the total dip and then leap.
  const uint64_t used =
      std::min(std::max(last_charged_.cpu_ns, last.cpu_ns) - last.cpu_ns, 2 * elapsed * get_nprocs());
  const double most_credit = share * 2 * kSampleInterval;
  cpu_debt_ns_ =
      std::max(cpu_debt_ns_ + static_cast<double>(used) - share * static_cast<double>(elapsed), -most_credit);
  if (cpu_debt_ns_ <= 0) return;
  Pause pause;
  pause.add(tree);
  const double owed = std::min(cpu_debt_ns_ / share, static_cast<double>(kLongestPause));
  sleep_for(static_cast<uint64_t>(owed));
}

void ResourceMonitor::report_cgroup() {
  for (const Resource resource : kResources) {
    const uint64_t violations = cgroup_.violations(resource);
    if (violations > std::exchange(reported_[static_cast<size_t>(resource)], violations)) {
      listener_.exceeded(excess(resource));
    }
  }
}

}  // namespace berm
