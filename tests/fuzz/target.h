#pragma once

// The parts of berm that read untrusted bytes, each as a function of those bytes. libFuzzer calls them under
// `./dev fuzz`, and unit_fuzz calls them with mutations of their seeds.

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace berm::fuzz {

struct Target {
  const char* name;
  // Whether the input was accepted, as every seed must be. Any exception is a finding.
  bool (*run)(std::string_view input);
  std::vector<std::string> seeds;
};

Target policy_target();
Target glob_target();
Target command_target();
Target git_config_target();
Target git_index_target();
Target proxy_target();
Target model_target();
Target control_target();
Target mailbox_target();
Target broker_target();
Target terminal_target();
std::vector<Target> database_targets();

inline std::vector<Target> all_targets() {
  std::vector<Target> targets = database_targets();
  targets.insert(targets.begin(), {policy_target(), glob_target(), command_target(), git_config_target(),
                                   git_index_target(), proxy_target(), model_target(), control_target(),
                                   mailbox_target(), broker_target(), terminal_target()});
  return targets;
}

inline void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(std::string("broken: ") + promise);
}

// An empty directory that is removed with the object.
class TempDirectory {
 public:
  TempDirectory();
  TempDirectory(const TempDirectory&) = delete;
  TempDirectory& operator=(const TempDirectory&) = delete;
  ~TempDirectory();

  const std::string& path() const { return path_; }
  // Gives the file's path.
  std::string write(std::string_view name, std::string_view content) const;

 private:
  std::string path_;
};

}  // namespace berm::fuzz
