#pragma once

#include <string>

#include "policy/engine/pass.h"
#include "tests/harness/end_to_end.h"

namespace berm::test {

// The driver's route for a system call that carries the pass.
inline std::string forged() { return "sixth " + std::to_string(kPass); }
inline std::string forged(const std::string& call) { return forged() + " " + call; }

// Runs `story` on this kernel as it is, and then as berm would on older ones: Landlock ABI 2 is Linux 5.19,
// 3 adds truncation, and 5 is the last that cannot scope signals.
template <typename Story>
void on_each_kernel(Sandbox& sandbox, const Story& story) {
  for (const int abi : {landlock_abi(), 2, 3, 5}) {
    if (abi > landlock_abi()) continue;
    SCOPED_TRACE("Landlock ABI " + std::to_string(abi));
    sandbox.set_env("BERM_TEST_LANDLOCK_ABI", std::to_string(abi));
    story();
  }
  sandbox.unset_env("BERM_TEST_LANDLOCK_ABI");
}

}  // namespace berm::test
