#include "launcher/cli/bench/measure.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "launcher/base/processes/helper.h"
#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

void add_printed_figures(const std::string& output, Figures& figures) {
  for (const std::string& line : split(output, '\n')) {
    const std::vector<std::string> words = split(line, ' ');
    char* end = nullptr;
    const double value = words.size() == 2 ? strtod(words[1].c_str(), &end) : 0;
    if (end != nullptr && *end == '\0') figures.emplace(words[0], value);
  }
}

Figures medians(const std::vector<Figures>& runs) {
  std::map<std::string, std::vector<double>> samples;
  for (const Figures& run : runs) {
    for (const auto& [name, value] : run) samples[name].push_back(value);
  }
  Figures result;
  for (auto& [name, values] : samples) {
    std::sort(values.begin(), values.end());
    result[name] = (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
  }
  return result;
}

std::string fixed(double value, int decimals) {
  char text[64];
  snprintf(text, sizeof text, "%.*f", decimals, value);
  return text;
}

}  // namespace

std::optional<Figures> run_once(const std::vector<std::string>& command, const std::string& directory) {
  const Fd output(memfd_create("berm-bench", MFD_CLOEXEC));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_addchdir_np(&actions, directory.c_str());
  const std::vector<char*> arguments = c_strings(command);
  pid_t child = 0;
  int status = 0;
  const uint64_t start = monotonic_ns();
  const bool ran = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ) == 0 &&
                   waitpid(child, &status, 0) == child;
  Figures figures{{"wall", static_cast<double>(monotonic_ns() - start)}};
  posix_spawn_file_actions_destroy(&actions);
  if (!ran || status != 0) return std::nullopt;
  constexpr size_t kMostOutput = 4096;
  add_printed_figures(read_file(descriptor_path(output.get()), kMostOutput).value_or(""), figures);
  return figures;
}

std::vector<Figures> run_interleaved(const std::vector<Wrapper>& wrappers, const Trial& trial) {
  std::vector<std::vector<Figures>> runs(wrappers.size());
  std::vector<bool> failed(wrappers.size());
  for (int round = 0; round <= trial.rounds; ++round) {
    for (size_t turn = 0; turn < wrappers.size(); ++turn) {
      // No wrapper always runs first, or always after the same one.
      const size_t index =
          ((round % 2 == 0 ? turn : wrappers.size() - 1 - turn) + round / 2) % wrappers.size();
      if (failed[index]) continue;
      std::vector<std::string> command = wrappers[index].prefix;
      command.insert(command.end(), trial.command.begin(), trial.command.end());
      if (trial.before) trial.before();
      const auto figures = run_once(command, trial.directory);
      failed[index] = !figures;
      if (figures && round > 0) runs[index].push_back(*figures);
    }
  }
  std::vector<Figures> results(wrappers.size());
  for (size_t index = 0; index < wrappers.size(); ++index) {
    if (!failed[index]) results[index] = medians(runs[index]);
  }
  return results;
}

Wrapper berm_wrapper(const std::string& berm, const std::string& mode,
                     const std::vector<std::string>& options) {
  Wrapper wrapper{mode, {berm, "run", "-q", "--mode", mode}};
  wrapper.prefix.insert(wrapper.prefix.end(), options.begin(), options.end());
  wrapper.prefix.emplace_back("--");
  return wrapper;
}

std::string duration_text(double nanoseconds) {
  constexpr const char* kUnits[] = {" ns", " µs", " ms", " s"};
  size_t unit = 0;
  for (; nanoseconds >= 1000 && unit + 1 < std::size(kUnits); ++unit) nanoseconds /= 1000;
  return fixed(nanoseconds, unit == 0 || nanoseconds >= 100 ? 0 : nanoseconds >= 10 ? 1 : 2) + kUnits[unit];
}

std::string ratio_text(double ratio) { return fixed(ratio, ratio >= 10 ? 1 : 2) + "×"; }

WorkDirectory::WorkDirectory(const std::string& parent)
    : path_(join_path(real_path(parent), "bench-XXXXXX")) {
  make_directories(parent);
  if (mkdtemp(path_.data()) == nullptr) throw_errno("cannot make a directory in " + escaped(parent));
}

WorkDirectory::~WorkDirectory() { remove_tree(path_); }

}  // namespace berm
