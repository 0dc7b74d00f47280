// What agents do all day, in sealed mode.

#include <cmath>

#include "bench/suite.h"
#include "policy/support/text.h"

namespace berm {

std::vector<Finding> measure_work(Fixtures& fixtures) {
  struct Job {
    const char* name;
    double target;
    std::string workspace;
    std::string script;
    std::string before = ":";
  };
  const std::string project = fixtures.project();
  const Job jobs[] = {
      {"1,000 short commands from a shell", 1.15, project, "for n in $(seq 1000); do /bin/true; done"},
      {"40 rounds of `git add` and `git commit`", 1.2, project,
       "cd own; for n in $(seq 40); do echo $n > file; git add file; git commit -qm $n; done",
       "rm -rf own; git init -q own; git -C own config user.name bench; git -C own config user.email "
       "bench@example.invalid"},
      {"`git clone` of 1,000 files", 1.4, project, "git clone -q --no-local origin clone",
       "rm -rf own clone; test -e origin || { git init -q origin; cd origin; for n in $(seq 1000); do seq $n "
       "> $n; done; "
       "git add .; git -c user.name=bench -c user.email=bench@example.invalid commit -qm all; }"},
      {"a configure step", 1.05, project, "cmake -S configured -B build",
       "rm -rf origin clone build; mkdir -p configured; "
       "printf 'cmake_minimum_required(VERSION 3.22)\\nproject(p C CXX)\\nfind_package(Threads)\\n' > "
       "configured/CMakeLists.txt"},
      {"ripgrep over 100,000 files", 1.15, fixtures.large(), "rg -q 'no such text' .; test $? = 1"}};

  std::vector<Finding> findings;
  double product = 1;
  for (const Job& job : jobs) {
    const std::string temp = environment_value("TMPDIR");
    const auto results = measure_all(
        {{"native"},
         berm_wrapper(fixtures.berm, "sealed", {"-p", "privileged"}),
         berm_wrapper(fixtures.berm, "sealed", {"-p", "everyday"}),
         {"bubblewrap",
          {"bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--bind", job.workspace, job.workspace, "--bind",
           temp, temp, "--unshare-all"}}},
        {{"sh", "-c", job.script}, job.workspace, 5, [&job] { Fixtures::shell(job.workspace, job.before); }});
    const auto ratio = [&](size_t index) { return results[index].at("wall") / results[0].at("wall"); };
    findings.push_back({std::string(job.name) + ", under `privileged` against native",
                        ratio_text(ratio(1)) + " of " + duration_text(results[0].at("wall")) +
                            "; `everyday` " + ratio_text(ratio(2)) + ", bubblewrap " + ratio_text(ratio(3)),
                        ratio_text(job.target), ratio(1) <= job.target});
    product *= ratio(1);
  }
  const double mean = std::pow(product, 1.0 / std::size(jobs));
  findings.push_back({"the geometric mean of those five", ratio_text(mean), ratio_text(1.1), mean <= 1.1});
  return findings;
}

}  // namespace berm
