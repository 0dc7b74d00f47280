#pragma once

// The options that choose a policy, shared by every subcommand that loads one.

#include <string>
#include <vector>

#include "launcher/cli/parser/subcommand.h"
#include "policy/compile/load.h"

namespace berm {

struct PolicyOptions {
  // Adds -p, -C, --set and --mode.
  void declare(Arguments& arguments);
  // Adds -C alone.
  void declare_workspace(Arguments& arguments);

  // `program` is the wrapped program's name or path. The caller prints Policy::warnings. Throws Error.
  Policy load(const std::string& program = "") const;

  // The real path of -C's directory, else of the current one. Throws Error.
  std::string workspace() const;

  std::string file;
  std::string directory;
  std::string mode;
  std::vector<std::string> settings;
  IfUntrusted if_untrusted = IfUntrusted::kStop;
};

// The real path of the running berm.
std::string own_executable();

// ../lib/libberm.so from there. It may not exist.
std::string shim_library();

}  // namespace berm
