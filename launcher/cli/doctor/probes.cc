#include "launcher/cli/doctor/probes.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <functional>

#include "launcher/base/processes/descriptors.h"
#include "launcher/base/processes/helper.h"
#include "launcher/base/runs/runs.h"
#include "launcher/guards/resources/mechanisms.h"
#include "launcher/modes/confine/cage.h"
#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Result = Checkup::Result;

constexpr const char* kWithoutSealing = "until then, use --mode preload";

// Runs `attempt` in a child that may confine itself. Returns its errno, or 0.
int in_child(const std::function<int()>& attempt) {
  const pid_t child = fork();
  if (child == 0) {
    try {
      _exit(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 ? attempt() : errno);
    } catch (const Error&) {
      _exit(EPERM);
    }
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0) return errno;
  return WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
}

// Whether an empty ruleset makes `attempt` fail with `error`.
bool landlock_stops(int abi, int error, const std::function<int()>& attempt) {
  return in_child([&] { return Ruleset(abi).enforce() && attempt() < 0 && errno == error ? 0 : EINVAL; }) ==
         0;
}

void probe_landlock(const std::string& file, std::vector<Checkup>& probes) {
  const int abi = landlock_abi();
  const std::string version = "ABI " + std::to_string(abi);
  if (abi < kLandlockCrossesDirectories ||
      !landlock_stops(abi, EACCES, [&] { return open(file.c_str(), O_WRONLY | O_CLOEXEC); })) {
    probes.push_back(
        {"landlock", Result::kGap, abi == 0 ? "not available" : version + " cannot hold a run",
         std::string("run Linux 5.19 or later with landlock in its lsm= list, and let a container use it; ") +
             kWithoutSealing});
    return;
  }
  probes.push_back({"landlock", Result::kOk, version + " refused a write"});
  probes.push_back(landlock_stops(abi, EACCES, [&] { return truncate(file.c_str(), 0); })
                       ? Checkup{"truncation", Result::kOk, "held by Landlock"}
                       : Checkup{"truncation", Result::kNote,
                                 "held by the broker; openat2 is slower, and cannot take O_PATH",
                                 "Linux 6.2 lifts this"});
  probes.push_back(landlock_stops(abi, EPERM, [] { return kill(getppid(), 0); })
                       ? Checkup{"signals", Result::kOk, "kept inside the run by Landlock"}
                       : Checkup{"signals", Result::kNote,
                                 "kept inside the run by the broker, which slows each one",
                                 "Linux 6.12 lifts this"});
}

void probe_seccomp(std::vector<Checkup>& probes) {
  const FilterProgram allow_all = {BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  if (const int error = in_child([&] { return install_filter(allow_all) < 0 ? errno : 0; }); error != 0) {
    probes.push_back(
        {"seccomp", Result::kGap, filter_failure(error),
         std::string("start berm outside that sandbox, or on a newer kernel; ") + kWithoutSealing});
    return;
  }
  probes.push_back({"seccomp", Result::kOk, "a listener can be installed"});
  if (!can_copy_descriptors()) {
    probes.push_back({"descriptors", Result::kNote,
                      "pidfd_getfd is refused, as in Docker, so rules about hosts and sockets hold as "
                      "`checked`, and a refusal's line reaches only a pipe or berm's own stderr",
                      "docker run --cap-add SYS_PTRACE lifts this"});
  }
  probes.push_back(
      in_child([&] { return wake_synchronously(install_filter(allow_all)) ? 0 : EINVAL; }) == 0
          ? Checkup{"wake-up", Result::kOk, "caller and broker hand over directly"}
          : Checkup{"wake-up", Result::kNote, "each brokered call is slower", "Linux 6.6 lifts this"});
}

// A whole run, in which one delete must be allowed and the next refused.
Checkup probe_mode(const std::string& berm, const std::string& mode, const std::string& directory) {
  const std::string workspace = join_path(directory, mode);
  make_directories(workspace);
  for (const char* const name : {"first", "second"}) replace_file(join_path(workspace, name), "");
  std::vector<std::string> environment = {"PATH=/usr/bin:/bin",
                                          "BERM_STATE_DIR=" + join_path(directory, "state"),
                                          "BERM_TEST_LANDLOCK_ABI=" + std::to_string(landlock_abi())};
  Helper run({"/bin/sh", "-c", "exec \"$@\" 2>&1", "sh", berm, "run", "-q", "--mode", mode, "-p", "base",
              "--set", "filesystem.allow=.", "--set", "budget.max_deletes=1", "--", "rm", "first", "second"},
             {.directory = workspace, .environment = environment});
  run.wait(30 * kSecond);
  const auto exists = [&](const char* name) { return access(join_path(workspace, name).c_str(), F_OK) == 0; };
  if (!exists("first") && exists("second")) {
    return {mode + " mode", Result::kOk,
            mode == "sealed" ? "a test run stopped at its budget; rules hold as `sealed` or `checked`"
                             : "a test run stopped at its budget; rules hold as `advisory`"};
  }
  const std::string output = run.output();
  return {mode + " mode", Result::kGap, "a test run failed: " + escaped(output.substr(0, output.find('\n'))),
          mode == "sealed"
              ? std::string("mend the gaps above; in a container, allow process_vm_readv; with Yama, "
                            "set kernel.yama.ptrace_scope to 0 or 1; ") +
                    kWithoutSealing
              : "check that rm is linked against glibc 2.34 or later, and that /proc is mounted"};
}

Checkup probe_state() {
  const std::string state = state_directory();
  std::string existing = state;
  while (access(existing.c_str(), F_OK) != 0 && existing != "/") existing = std::string(parent_of(existing));
  struct stat store {};
  struct stat here {};
  if (access(existing.c_str(), W_OK | X_OK) != 0 || stat(existing.c_str(), &store) != 0) {
    return {"state", Result::kGap, escaped(state) + " is not writable",
            "set BERM_STATE_DIR to a directory of your own"};
  }
  if (stat(".", &here) == 0 && here.st_dev == store.st_dev) return {"state", Result::kOk, escaped(state)};
  return {"state", Result::kNote,
          escaped(state) +
              " is on another file system than this directory, so deleted files are copied, not linked",
          "set BERM_STATE_DIR to a directory on the workspace's file system"};
}

}  // namespace

std::vector<Checkup> run_probes(const std::string& berm, const std::string& library) {
  const std::string base = environment_value("TMPDIR");
  std::string directory = join_path(base.empty() ? "/tmp" : base, "berm-doctor-XXXXXX");
  if (mkdtemp(directory.data()) == nullptr) throw_errno("cannot make a directory to probe in");
  const std::string file = join_path(directory, "file");
  replace_file(file, "");

  std::vector<Checkup> probes;
  probes.push_back(
      access(library.c_str(), R_OK) == 0
          ? Checkup{"shim", Result::kOk, escaped(library)}
          : Checkup{"shim", Result::kGap, escaped(library) + " is missing", "install berm again"});
  probes.push_back(probe_state());
  probe_landlock(file, probes);
  probe_seccomp(probes);
  for (const char* const mode : {"sealed", "preload"}) probes.push_back(probe_mode(berm, mode, directory));
  for (const auto& mechanism : probe_resource_mechanisms()) {
    probes.push_back(
        {mechanism.key, mechanism.cgroup ? Result::kOk : Result::kNote, mechanism.promise, mechanism.remedy});
  }
  remove_tree(directory);
  return probes;
}

}  // namespace berm
