#include "launcher/cli/parser/policy_options.h"

#include <sys/stat.h>

#include "launcher/base/runs/runs.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {

void PolicyOptions::declare(Arguments& arguments) {
  arguments.option("-p,--policy", "FILE", file,
                   "A policy file, or a preset's name (default: the workspace's berm.yaml, else the user's, "
                   "else standard)");
  declare_workspace(arguments);
  arguments.option("--mode", "MODE", mode, "sealed (the default) or preload");
  arguments.option("--set", "KEY=VALUE", settings, "Set one key of the policy, or add to a list");
}

void PolicyOptions::declare_workspace(Arguments& arguments) {
  arguments.option("-C,--workspace", "DIR", directory, "The workspace (default: the current directory)");
}

std::string PolicyOptions::workspace() const {
  std::string path = real_path(directory.empty() ? "." : directory);
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) throw_errno("cannot use the workspace " + escaped(path));
  if (!S_ISDIR(status.st_mode)) throw Error("the workspace " + escaped(path) + " is not a directory");
  return path;
}

Policy PolicyOptions::load(const std::string& program) const {
  PolicyRequest request{.workspace = workspace(),
                        .file = file,
                        .settings = settings,
                        .program = program,
                        .state_directory = state_directory(),
                        .own_files = {own_executable(), shim_library()},
                        .if_untrusted = if_untrusted};
  if (!mode.empty()) {
    if (mode != "sealed" && mode != "preload")
      throw Error("--mode takes sealed or preload, not \"" + escaped(mode) + "\"");
    request.settings.push_back("mode=" + mode);
  }
  return load_policy(request);
}

std::string own_executable() {
  auto path = read_link("/proc/self/exe");
  if (!path) throw_errno("cannot find berm's own file through /proc/self/exe");
  return std::move(*path);
}

std::string shim_library() { return join_path(parent_of(parent_of(own_executable())), "lib/libberm.so"); }

}  // namespace berm
