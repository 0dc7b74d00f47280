#include "launcher/cli/parser/policy_options.h"

#include <sys/stat.h>

#include "launcher/base/runs/runs.h"
#include "launcher/supervisor/supervisor.h"
#include "policy/git/layout.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// A home directory that is itself a repository, for its dotfiles, is not the project of all beneath it.
std::string top_of_work_tree(const std::string& directory) {
  const auto layout = find_git_layout(directory);
  if (!layout || is_within(state_directory(), layout->work_tree)) return directory;
  const std::string home = environment_value("HOME");
  return !home.empty() && is_within(real_path(home), layout->work_tree) ? directory : layout->work_tree;
}

bool has_policy(std::string_view directory) {
  struct stat status {};
  return lstat(join_path(directory, kPolicyFileName).c_str(), &status) == 0;
}

}  // namespace

void PolicyOptions::declare(Arguments& arguments) {
  arguments.option(
      "-p,--policy", "FILE", file,
      attended ? "A policy file, or a preset's name (default: the workspace's berm.yaml, else the user's, "
                 "else everyday)"
               : "A policy file, or a preset's name (default: the workspace's berm.yaml, else the user's, "
                 "else standard)");
  declare_workspace(arguments);
  arguments.option("--mode", "MODE", mode, "sealed (the default) or preload");
  arguments.option("--set", "KEY=VALUE", settings, "Set one key of the policy, or add to a list");
}

void PolicyOptions::declare_workspace(Arguments& arguments) {
  arguments.option("-C,--workspace", "DIR", directory,
                   attended
                       ? "The workspace, and where the program starts (default: the top of the git work tree)"
                       : "The workspace (default: the current directory)");
}

std::string PolicyOptions::workspace() const {
  std::string path = real_path(directory.empty() ? "." : directory);
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) throw_errno("cannot use the workspace " + escaped(path));
  if (!S_ISDIR(status.st_mode)) throw Error("the workspace " + escaped(path) + " is not a directory");
  return attended && directory.empty() ? top_of_work_tree(path) : path;
}

std::vector<std::string> PolicyOptions::passed_over() const {
  std::vector<std::string> files;
  if (!file.empty() || !directory.empty()) return files;
  const std::string here = real_path(".");
  const std::string top = top_of_work_tree(here);
  const std::string chosen = attended ? top : here;
  // To `berm run`, a policy in a subdirectory is a project of its own.
  if (!attended && has_policy(here)) return files;
  for (std::string_view at = here;; at = parent_of(at)) {
    if (at != chosen && has_policy(at)) files.push_back(join_path(at, kPolicyFileName));
    if (at.size() <= top.size()) return files;
  }
}

bool PolicyOptions::prefer_top() {
  if (attended || !file.empty() || !directory.empty()) return false;
  const std::string here = real_path(".");
  attended = !has_policy(here) && has_policy(top_of_work_tree(here));
  return attended;
}

Policy PolicyOptions::load(const std::string& program) const {
  PolicyRequest request{.workspace = workspace(),
                        .file = file,
                        .settings = settings,
                        .program = program,
                        .state_directory = state_directory(),
                        .own_files = {own_executable(), shim_library(), proxy_beside(shim_library())},
                        .if_untrusted = if_untrusted,
                        .default_preset = attended ? "everyday" : "standard"};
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
