// The same work, natively and under each wrapper.

#include <functional>
#include <thread>

#include "bench/suite.h"
#include "policy/support/files.h"
#include "policy/support/text.h"

namespace berm {
namespace {

struct Row {
  const char* work;
  double preload_target;
  double sealed_target;
  const char* figure;
  std::function<Trial()> trial;
  bool is_static = false;
  const char* sealed_floor = "sealed";  // see floor.cc
};

// In the order of Overhead::nanoseconds. Each peer is set to see what berm sees, or to confine as much as it
// can.
std::vector<Wrapper> wrappers_for(const Fixtures& fixtures, const Row& row, const std::string& workspace) {
  const std::string temp = environment_value("TMPDIR");
  return {
      {"native", {}},
      berm_wrapper(fixtures.berm, "preload"),
      berm_wrapper(fixtures.berm, "sealed"),
      {"bubblewrap",
       {"bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--bind", workspace, workspace, "--bind", temp, temp,
        "--unshare-all"}},
      {"strace", {"strace", "-f", "--seccomp-bpf", "-qq", "-o", "/dev/null", "-e", "trace=%file,connect"}},
      {"proot", {"proot"}},
      {"preload's floor", {fixtures.floor, "preload", fixtures.empty_library}},
      {"sealed's floor", {fixtures.floor, row.sealed_floor, fixtures.empty_library}}};
}

std::vector<Row> rows(Fixtures& fixtures) {
  constexpr int kCallRounds = 15;
  const auto calls = [&fixtures](const std::vector<std::string>& command) {
    return [&fixtures, command] {
      const std::string workspace = fixtures.small();
      return Trial{command, workspace, kCallRounds,
                   [workspace] { remove_tree(workspace + "/node_modules"); }};
    };
  };
  const std::string& dynamic = fixtures.workload;
  const std::string& fixed = fixtures.static_workload;
  const auto build = [&fixtures] {
    const std::string workspace = fixtures.project();
    return Trial{
        {"make", "-j" + std::to_string(std::thread::hardware_concurrency())}, workspace, 9, [workspace] {
          remove_tree(workspace + "/build");
        }};
  };
  const auto unpack = [&fixtures] {
    const std::string workspace = fixtures.small();
    return Trial{{"tar", "xf", fixtures.archive(), "-C", "node_modules"}, workspace, 5, [workspace] {
                   Fixtures::shell(workspace, "rm -rf node_modules && mkdir node_modules && sync");
                 }};
  };
  return {
      {"open+close for reading", 1.10, 1.35, "open", calls({dynamic, "open", "5000"})},
      {"create+close+unlink in scratch", 1.10, 1.20, "cycle", calls({dynamic, "cycle", "1000", "tmp"})},
      {"the same in a new node_modules", 1.10, 1.20, "cycle",
       calls({dynamic, "cycle", "1000", "node_modules"})},
      {"the same on a guarded path", 2.0, 3.5, "cycle", calls({dynamic, "cycle", "1000"}), false, "brokered"},
      {"spawn and wait", 1.15, 1.25, "exec", calls({dynamic, "exec", "60"})},
      {"static program: open+close", 0, 0, "open", calls({fixed, "open", "5000"}), true},
      {"static program: scratch cycle", 0, 0, "cycle", calls({fixed, "cycle", "1000", "tmp"}), true},
      {"static program: guarded cycle", 0, 0, "cycle", calls({fixed, "cycle", "1000"}), true, "brokered"},
      {"parallel C++ build", 1.03, 1.05, "wall", build},
      {"git status, 100,000 files", 1.10, 1.20, "wall",
       [&fixtures] {
         return Trial{{"git", "status"}, fixtures.large(), 5};
       }},
      {"grep -r, 100,000 files", 1.10, 1.20, "wall",
       [&fixtures] {
         return Trial{{"grep", "-r", "node_modules", "."}, fixtures.large(), 3};
       }},
      {"unpack 20,000 files into scratch", 1.15, 1.5, "wall", unpack},
  };
}

// The tracers take up to a minute for a round, and are too far behind for its noise to matter.
std::vector<Figures> measure_row(std::vector<Wrapper> wrappers, const Trial& trial) {
  constexpr ptrdiff_t kFirstTracer = 4;
  const auto first = wrappers.begin() + kFirstTracer;
  std::vector<Wrapper> tracers(first, first + 2);
  wrappers.erase(first, first + 2);
  std::vector<Figures> results = run_interleaved(wrappers, trial);
  auto place = results.begin() + kFirstTracer;
  for (Wrapper& tracer : tracers) {
    if (trial.before) trial.before();
    tracer.prefix.insert(tracer.prefix.end(), trial.command.begin(), trial.command.end());
    place = results.insert(place, run_once(tracer.prefix, trial.directory).value_or(Figures())) + 1;
  }
  return results;
}

}  // namespace

std::vector<Overhead> measure_overheads(Fixtures& fixtures, const std::string& filter) {
  std::vector<Overhead> overheads;
  for (const Row& row : rows(fixtures)) {
    if (std::string(row.work).find(filter) == std::string::npos) continue;
    fprintf(stderr, "measuring: %s\n", row.work);
    const Trial trial = row.trial();
    Overhead& overhead = overheads.emplace_back(Overhead{row.work, row.preload_target, row.sealed_target});
    for (const Figures& figures : measure_row(wrappers_for(fixtures, row, trial.directory), trial)) {
      overhead.nanoseconds.push_back(figures.contains(row.figure) ? std::optional(figures.at(row.figure))
                                                                  : std::nullopt);
    }
    // Preload mode does not see a static program, so it has nothing to be fast at.
    if (row.is_static) overhead.nanoseconds[1].reset();
  }
  return overheads;
}

}  // namespace berm
