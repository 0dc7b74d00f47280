#pragma once

#include "tests/harness/end_to_end.h"

namespace berm::test {

// A developer's machine under the default policy: a repository, and a home directory with secrets.
class OrdinaryWork : public EndToEnd {
 protected:
  OrdinaryWork() {
    write("~/.ssh/id_ed25519");
    write("~/.gitconfig", "[advice]\ndetachedHead = false\n");
    write(".gitignore", "/build/\n/target/\n");
    write("src/a.txt", "one\n");
    commit_workspace();
  }

  // Stops at the first command that fails.
  Result work(const std::string& script) const { return run({"bash", "-euo", "pipefail", "-c", script}); }
};

}  // namespace berm::test
