#include "tests/harness/variant.h"

#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm::test {
namespace {

// A filter cannot be removed, so a child installs it.
bool can_listen_to_seccomp() {
  const pid_t child = fork();
  if (child == 0) {
    sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    const sock_fprog program{1, &allow};
    const unsigned flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    _exit(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program) < 0 ? 1 : 0);
  }
  int status = 1;
  waitpid(child, &status, 0);
  return status == 0;
}

}  // namespace

Variants preload_only() { return {{.mode = Mode::kPreload}}; }
Variants sealed_only() { return {{.mode = Mode::kSealed}}; }
Variants both_modes() { return {{.mode = Mode::kPreload}, {.mode = Mode::kSealed}}; }
Variants every_variant() { return with_each_user(with_static_driver(both_modes())); }

Variants with_static_driver(const Variants& variants) {
  Variants all = variants;
  for (const Variant& variant : variants) {
    if (variant.mode == Mode::kSealed) all.push_back({variant.mode, variant.user, Linkage::kStatic});
  }
  return all;
}

Variants with_each_user(const Variants& variants) {
  Variants all = variants;
  if (geteuid() != 0) return all;
  for (const Variant& variant : variants) all.push_back({variant.mode, User::kNobody, variant.driver});
  return all;
}

const char* mode_name(Mode mode) { return mode == Mode::kSealed ? "sealed" : "preload"; }

std::string variant_name(const Variant& variant) {
  std::string name = mode_name(variant.mode);
  if (variant.driver == Linkage::kStatic) name += "_static";
  if (variant.user == User::kNobody) name += "_nobody";
  return name;
}

std::ostream& operator<<(std::ostream& stream, const Variant& variant) {
  return stream << variant_name(variant);
}

std::string reason_to_skip(const Variant& variant) {
  const std::string chosen = environment_value("BERM_TEST_MODE");
  if (!chosen.empty() && chosen != "preload" && chosen != "sealed") {
    throw Error("BERM_TEST_MODE must be preload or sealed");
  }
  return chosen.empty() || chosen == mode_name(variant.mode) ? "" : "BERM_TEST_MODE is " + chosen;
}

std::string obstacle_to_sealing() {
  if (landlock_abi() < 2) return "this kernel lacks Landlock ABI 2";
  static const bool can_listen = can_listen_to_seccomp();
  return can_listen ? "" : "a seccomp listener cannot be installed here";
}

int landlock_abi() {
  const long abi = syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
  return abi < 0 ? 0 : static_cast<int>(abi);
}

}  // namespace berm::test
