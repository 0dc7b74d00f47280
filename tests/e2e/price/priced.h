#pragma once

#include "tests/harness/end_to_end.h"

namespace berm::test {

// A repository with six committed files in src/, which the branch `other` has all changed. Budgets are small,
// so that few files show what many would.
class Priced : public EndToEnd {
 protected:
  Priced() {
    write(".gitignore", "data\n.env\nout\ndist\nenv\n.trees\nnode_modules\n");
    write("top");
    write_files("src/f", 6);
    commit_workspace();
    given(
        "git switch -qc other; sed -i s/original/other/ top src/*; git commit -qam Other; git switch -q "
        "main");
    limits("max_files: 4, max_at_risk: 2, max_deletes: 3");
  }

  // By default, a question is not left waiting for an answer.
  void limits(const std::string& budget, const std::string& more = "",
              const std::string& approval = "timeout: 10ms") {
    policy("extends: everyday\nbudget: {whole_commands: false, " + budget + "}\napproval: {" + approval +
           "}\n" + more);
  }
  void given(const std::string& script) { ASSERT_THAT(plain_shell("set -e; " + script), Exits(0)); }
  Result work(const std::string& script) { return run_shell("set -e; " + script); }
  void edit_sources() { given("sed -i s/original/edited/ src/*"); }
  std::string changes() { return plain({"git", "status", "--porcelain"}).out; }
};

}  // namespace berm::test
