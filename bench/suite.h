#pragma once

// The benchmark suite behind `./dev bench`.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "launcher/cli/bench/measure.h"

namespace berm {

// A throwaway home, and workspaces beneath it that are made on first use.
class Fixtures {
 public:
  Fixtures(const std::string& top, const std::string& build, const std::string& parent);

  // Each is a git repository.
  std::string named(const std::string& name);
  std::string small() { return named("small"); }
  std::string large();    // 100,000 committed files
  std::string project();  // a C++ program with a Makefile
  std::string archive();  // not a workspace: a tar file of 20,000 files

  // Runs a shell command. Throws Error if it fails.
  static void shell(const std::string& directory, const std::string& command);
  // Writes `count` small files beneath `directory`, a hundred to a folder.
  static void write_tree(const std::string& directory, int count);

  const std::string checkout;
  const std::string berm;
  const std::string workload;
  const std::string static_workload;
  const std::string decisions;
  const std::string floor;
  const std::string terminal;
  const std::string web;
  const std::string empty_library;
  const std::string packages;  // an npm project, installed, with its cache
  const std::string agents;    // their node_modules
  const std::string turn;

 private:
  // Returns whether the repository is new.
  bool repository(const std::string& name, std::string& path);

  WorkDirectory root_;
  std::set<std::string> made_;
};

// The cost of some work under each wrapper.
struct Overhead {
  std::string work;
  double preload_target = 0;  // 0 if there is none
  double sealed_target = 0;
  std::vector<std::optional<double>> nanoseconds;  // by kWrapperNames, then the floor of each mode
};

// The cost of one of an agent's jobs under each sandbox.
struct Work {
  std::string job;
  double target = 0;                               // 0 if there is none
  std::vector<std::optional<double>> nanoseconds;  // by kSandboxNames, then the floor
};

// Any other figure.
struct Finding {
  std::string what;
  std::string measured;
  std::string target;
  bool met = false;
};

inline constexpr const char* kWrapperNames[] = {"native",     "berm preload", "berm sealed",
                                                "bubblewrap", "strace",       "proot"};
inline constexpr const char* kSandboxNames[] = {
    "native",   "berm, `privileged`",          "berm, `everyday`", "bubblewrap",
    "firejail", "Anthropic's sandbox runtime", "Codex's sandbox"};

// A failed measurement stops the suite: a missing figure must not look like a met target.
std::vector<Figures> measure_all(const std::vector<Wrapper>& wrappers, const Trial& trial);
Finding compared(const std::string& what, double value, double base, double most);
std::string megabytes(double kilobytes);

std::vector<Finding> measure_requests(Fixtures& fixtures);
std::vector<Finding> measure_databases(Fixtures& fixtures);

// These take only the rows whose name contains `filter`.
std::vector<Work> measure_work(Fixtures& fixtures, const std::string& filter);
std::vector<Overhead> measure_overheads(Fixtures& fixtures, const std::string& filter);
std::vector<Finding> measure_limits(Fixtures& fixtures, const std::string& filter);

std::string table_of(const std::vector<Work>& jobs);
std::string tables_of(const std::vector<Overhead>& overheads, const std::vector<Finding>& findings);
std::string chart_of(const std::vector<Overhead>& overheads);

}  // namespace berm
