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

  // The real path of -C's directory. Without -C, that of the current one, or in an attended run the top of
  // its git work tree. Throws Error.
  std::string workspace() const;

  // Each berm.yaml from the current directory up to the top of its work tree that is not the workspace's own.
  // None if -p or -C made the choice.
  std::vector<std::string> passed_over() const;

  // For a command about the policy: in a subdirectory with no berm.yaml of its own, chooses the one at the
  // top of the work tree, as `berm start` would. Says whether it did.
  bool prefer_top();

  std::string file;
  std::string directory;
  std::string mode;
  std::vector<std::string> settings;
  IfUntrusted if_untrusted = IfUntrusted::kStop;
  bool attended = false;  // choose as `berm start` does
};

// The real path of the running berm.
std::string own_executable();

// ../lib/libberm.so from there. It may not exist.
std::string shim_library();

}  // namespace berm
