// The engine alone: one decision under the standard policy, and under 10 and 10,000 rules. With no arguments
// it prints "NAME NANOSECONDS" lines for the suite; with any, it is an ordinary Google Benchmark program.

#include <benchmark/benchmark.h>

#include <cstdio>
#include <string>
#include <vector>

#include "policy/compile/load.h"
#include "policy/engine/decide.h"
#include "policy/image/compiled_image.h"
#include "policy/support/zeroed.h"

namespace berm {
namespace {

constexpr const char* kWorkspace = "/home/dev/project";

// Literal paths, names at any depth and patterns, in equal parts.
Policy policy_of(int rules) {
  Policy policy{.workspace = kWorkspace};
  auto& all = policy.filesystem.rules;
  all = {{.path_class = PathClass::kReadOnly, .base = "/"},
         {.path_class = PathClass::kGuarded, .base = kWorkspace}};
  while (static_cast<int>(all.size()) < rules) {
    const std::string number = std::to_string(all.size() + 10000);
    PathRule rule{.path_class = PathClass::kDeny, .base = kWorkspace};
    if (all.size() % 3 == 0) rule.base += "/src/private" + number;
    if (all.size() % 3 == 1) rule.glob = "**/cache" + number;
    if (all.size() % 3 == 2) rule.glob = "**/*.key" + number;
    all.push_back(rule);
  }
  return policy;
}

void decide_each(benchmark::State& state, const Policy& policy, Op op) {
  const CompiledImage image(policy);
  const Zeroed<Ledger> memory;
  Ledger& ledger = *memory;
  std::vector<std::string> paths(64);
  for (size_t i = 0; i < paths.size(); ++i) {
    paths[i] = std::string(kWorkspace) + "/src/module" + std::to_string(i % 8) + "/handler_" +
               std::to_string(i) + ".cc";
  }
  size_t next = 0;
  while (state.KeepRunning()) {
    Action action{.op = op, .target = {.path = paths[next++ % paths.size()], .kind = FileKind::kFile}};
    classify(image.get(), action);
    const Verdict verdict = decide(image.get(), ledger, action, 1);
    if (!verdict.allowed()) state.SkipWithError("refused");
    if (op != Op::kRead) settle(image.get(), ledger, action, verdict, true);
  }
}

Policy standard() {
  return load_policy({.workspace = kWorkspace, .file = "standard", .state_directory = "/home/dev/state"});
}

void standard_read(benchmark::State& state) { decide_each(state, standard(), Op::kRead); }
void standard_write(benchmark::State& state) { decide_each(state, standard(), Op::kWrite); }
void rules(benchmark::State& state) {
  decide_each(state, policy_of(static_cast<int>(state.range())), Op::kRead);
}

BENCHMARK(standard_read);
BENCHMARK(standard_write);
BENCHMARK(rules)->Arg(10)->Arg(10000);

class PlainReporter : public benchmark::BenchmarkReporter {
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) printf("%s %.1f\n", run.benchmark_name().c_str(), run.GetAdjustedRealTime());
  }
};

}  // namespace
}  // namespace berm

int main(int argc, char** argv) {
  berm::PlainReporter plain;
  benchmark::BenchmarkReporter* const reporter = argc == 1 ? &plain : nullptr;
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks(reporter);
  return 0;
}
