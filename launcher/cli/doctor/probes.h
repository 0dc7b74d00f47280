#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace berm {

struct Checkup {
  enum class Result : uint8_t {
    kOk,
    kNote,  // works, in a weaker or slower way
    kGap,   // stops a run
  };

  std::string name;
  Result result = Result::kOk;
  std::string finding;
  std::string remedy;
};

// Tries, in child processes, each thing that berm needs of this machine. `berm` and `library` are this
// installation's own.
std::vector<Checkup> run_probes(const std::string& berm, const std::string& library);

}  // namespace berm
