#include <algorithm>
#include <nlohmann/json.hpp>

#include "launcher/base/runs/runs.h"
#include "launcher/cli/doctor/probes.h"
#include "launcher/cli/parser/output.h"
#include "launcher/cli/parser/policy_options.h"
#include "launcher/cli/subcommands/all.h"
#include "policy/support/columns.h"

namespace berm {
namespace {

class Doctor : public Subcommand {
 public:
  void declare(Arguments& arguments) override { output_.declare(arguments); }

  int run() override {
    require_outside("berm doctor");
    const std::vector<Checkup> probes = run_probes(own_executable(), shim_library());
    for (const Checkup& probe : probes) print(probe);
    return std::any_of(probes.begin(), probes.end(),
                       [](const Checkup& probe) { return probe.result == Checkup::Result::kGap; })
               ? 1
               : 0;
  }

 private:
  void print(const Checkup& probe) const {
    constexpr const char* kWords[] = {"ok", "note", "gap"};
    constexpr const char* kColours[] = {"\033[32m", "\033[33m", "\033[31m"};
    const auto index = static_cast<size_t>(probe.result);
    if (output_.json()) {
      return print_line(nlohmann::ordered_json{
          {"check", probe.name},
          {"result", kWords[index]},
          {"finding", probe.finding},
          {"remedy",
           probe.remedy}}.dump());
    }
    const std::string word = padded(kWords[index], 6);
    print_line((output_.colour() ? kColours[index] + word + "\033[0m" : word) + padded(probe.name + " ", 21) +
               probe.finding);
    if (!probe.remedy.empty()) print_line(std::string(27, ' ') + "remedy: " + probe.remedy);
  }

  Output output_;
};

}  // namespace

const SubcommandEntry kDoctorCommand{"doctor",
                                     "Check what this machine can enforce; exit 1 if something stops a run",
                                     "berm doctor", make_subcommand<Doctor>};

}  // namespace berm
