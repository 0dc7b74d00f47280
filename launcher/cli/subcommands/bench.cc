#include <cstdlib>
#include <nlohmann/json.hpp>

#include "launcher/base/printing/diagnostics.h"
#include "launcher/base/runs/runs.h"
#include "launcher/cli/bench/measure.h"
#include "launcher/cli/parser/output.h"
#include "launcher/cli/parser/policy_options.h"
#include "launcher/cli/subcommands/all.h"
#include "policy/support/columns.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr const char* kCalls[] = {"open",           "scratch-create", "scratch-rename",
                                  "scratch-unlink", "create",         "rename",
                                  "unlink",         "connect",        "exec"};

std::string cell(const std::string& text, size_t width) { return padded(text + " ", width); }

class Bench : public Subcommand {
 public:
  void declare(Arguments& arguments) override {
    output_.declare(arguments);
    arguments.rest("CMD", command_, "A command to time as a whole. It runs 18 times, 6 of them without berm");
  }

  int run() override {
    require_outside("berm bench");
    const std::string berm = own_executable();
    command_.empty() ? time_calls(berm) : time_command(berm);
    return 0;
  }

 private:
  void measure(const std::string& berm, const std::vector<std::string>& options, const Trial& trial) {
    wrappers_ = {
        {"native", {}}, berm_wrapper(berm, "preload", options), berm_wrapper(berm, "sealed", options)};
    results_ = run_interleaved(wrappers_, trial);
    if (results_[0].empty())
      throw Error(shell_words(trial.command) + " fails without berm, so there is nothing to compare");
    for (size_t index = 1; index < results_.size(); ++index) {
      if (!results_[index].empty()) continue;
      log_warning("it fails in " + wrappers_[index].name + " mode; `berm run` or `berm doctor` will say why");
    }
  }

  void time_calls(const std::string& berm) {
    const std::string temp = environment_value("TMPDIR");
    const WorkDirectory workspace(temp.empty() ? "/tmp" : temp);
    // These runs are not the user's history.
    const WorkDirectory state(state_directory());
    setenv("BERM_STATE_DIR", state.path().c_str(), 1);
    const std::string workload = real_path(join_path(parent_of(berm), "../libexec/berm/berm-workload"));
    measure(berm, {"-p", "standard"},
            {.command = {workload, "calls", "1000"}, .directory = workspace.path()});
    print_heading("call", "median / p99");
    for (const char* const call : kCalls) print_row(call, call);
  }

  // In the user's own state, so that what the command changes can be undone.
  void time_command(const std::string& berm) {
    measure(berm, {}, {.command = command_});
    print_heading("", "median");
    print_row("command", "wall");
  }

  void print_heading(const std::string& first, const std::string& columns) const {
    if (output_.json()) return;
    std::string line = cell(first, 16);
    for (const Wrapper& wrapper : wrappers_) line += cell(wrapper.name + ": " + columns, 30);
    print_line(line.erase(line.find_last_not_of(' ') + 1));
  }

  void print_row(const std::string& label, const std::string& figure) const {
    std::string line = cell(label, 16);
    for (size_t index = 0; index < results_.size(); ++index) {
      const Figures& figures = results_[index];
      if (!figures.contains(figure)) {
        line += cell("fails", 30);
        continue;
      }
      const double median = figures.at(figure);
      const double ratio = median / results_[0].at(figure);
      const auto tail = figures.find(figure + ".p99");
      nlohmann::ordered_json row{
          {"call", label}, {"mode", wrappers_[index].name}, {"median_ns", median}, {"ratio", ratio}};
      std::string text = duration_text(median);
      if (tail != figures.end()) {
        row["p99_ns"] = tail->second;
        text += " / " + duration_text(tail->second);
      }
      if (output_.json()) print_line(row.dump());
      line += cell(index == 0 ? text : text + "  " + ratio_text(ratio), 30);
    }
    if (!output_.json()) print_line(line.erase(line.find_last_not_of(' ') + 1));
  }

  Output output_;
  std::vector<std::string> command_;
  std::vector<Wrapper> wrappers_;
  std::vector<Figures> results_;
};

}  // namespace

const SubcommandEntry kBenchCommand{"bench", "Measure what berm adds to each call, or to a command",
                                    "berm bench\nberm bench --json -- git status", make_subcommand<Bench>};

}  // namespace berm
