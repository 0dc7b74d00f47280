#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

class IgnoredFiles : public EndToEnd {
 protected:
  IgnoredFiles() {
    write(".gitignore", "*.log\n/build/\n");
    write("sub/.gitignore", "cache/\n");
    write("kept.log");
    plain_shell("git init -q -b main . && git add -f kept.log");
    commit_workspace();
  }
};
BERM_SUITE(IgnoredFiles, both_modes());

TEST_P(IgnoredFiles, CostNothingUnlessTheyAreTracked) {
  policy("budget: {max_files: 0}");
  EXPECT_THAT(run_shell("echo > a.log && mkdir sub/cache build && echo > sub/cache/a && echo > build/a"),
              Succeeds());
  EXPECT_THAT(run_shell("echo > a.txt"), Refuses("budget.max_files"));
  EXPECT_THAT(run_shell("git rm -q --cached kept.log && echo > kept.log"), Refuses("budget.max_files"));
  EXPECT_EQ(read("kept.log"), "original\n");
}

TEST_P(IgnoredFiles, ARunCannotIgnoreMore) {
  policy("budget: {max_files: 2}");
  for (const char* attempt : {"echo '*' > .gitignore; echo > one", "echo '*' > sub/.gitignore; echo > one",
                              "echo '*' > .git/info/exclude; echo > one; echo > two",
                              "mkdir sub/cache; echo '*' > sub/cache/.gitignore; mv sub/cache sub/new"}) {
    EXPECT_THAT(run_shell(std::string(attempt) + "; mkdir -p sub/new; echo > sub/new/a; echo > sub/new/b"),
                Refuses("budget.max_files"))
        << attempt;
    EXPECT_FALSE(exists("sub/new/b")) << attempt;
    plain_shell("echo > .git/info/exclude; git checkout -q .; git clean -qfdx");
  }
}

using Presets = EndToEnd;
BERM_SUITE(Presets, with_each_user(both_modes()));

TEST_P(Presets, ExplainAgreesWithARun) {
  write(".gitignore", "*.log\n");
  const Words names = {"a",           "a.log",     "node_modules/a", ".git/hooks/update", ".git/description",
                       ".git/config", "~/.bashrc", "~/.ssh/id",      "~/.cache/pip/a"};
  commit_workspace();
  for (const char* yaml : {"budget: {max_writes: 0}", "extends: draft", "extends: read-only"}) {
    policy(yaml);
    for (const std::string& name : names) {
      if (!exists(name)) write(name);
      const Result said = berm({"policy", "explain", "-p", policy_path(), "write", name});
      const Result done = run({"sh", "-c", "echo > \"$0\"", path(name)});
      EXPECT_EQ(said.exit_code == 0, done.exit_code == 0) << yaml << "\n" << said << done;
    }
  }
}

TEST_P(Presets, GitMakesRepositoriesButNoHook) {
  write("a");
  EXPECT_THAT(run_shell("set -e; git init -q -b main .; git add a; git commit -qm one; git clone -q . other;"
                        "git worktree add -q -b side side; git worktree remove side;"
                        "git -c protocol.file.allow=always submodule -q add ./other libs/m; rm -rf other"),
              Succeeds());
  for (const char* hook : {".git/hooks/pre-commit", ".git/modules/libs/m/hooks/pre-commit"}) {
    EXPECT_THAT(run_shell(std::string("echo > ") + hook), Refuses("filesystem.read_only"));
    EXPECT_THAT(run_shell(std::string("echo > ") + hook + ".sample; mv " + hook + ".sample " + hook),
                Refuses());
    EXPECT_FALSE(exists(hook));
  }
}

TEST_P(Presets, CachesCanBeMadeOnAFreshAccount) {
  EXPECT_THAT(run_shell("mkdir -p ~/.cache/pip/x && echo > ~/.cache/pip/x/a"), Succeeds());
  EXPECT_THAT(run_shell("mkdir -p ~/.cargo/bin && echo > ~/.cargo/bin/cargo"),
              Refuses("filesystem.read_only"));
}

TEST_P(Presets, SaversWorkAtTheCap) {
  policy("budget: {max_files: 1}");
  write("a");
  EXPECT_THAT(run_shell("echo one > a && sed -i s/one/two/ a && t=$(mktemp -p .) && cp a $t && mv $t a"),
              Succeeds());
  EXPECT_EQ(read("a"), "two\n");
}

using Authoring = EndToEnd;
BERM_SUITE(Authoring, both_modes());

TEST_P(Authoring, ARunNeedsTrustAndCannotGiveIt) {
  write("berm.yaml", "budget: {max_files: 5}\n");
  EXPECT_THAT(run({"touch", "a"}), AllOf(Exits(125), Says("berm trust")));
  EXPECT_FALSE(exists("a"));
  ASSERT_THAT(berm({"trust"}), Exits(0));
  EXPECT_THAT(run({"berm", "policy", "explain", "write", "a"}),
              AllOf(Exits(0), Prints(R"("verdict":"allowed")")));
  EXPECT_THAT(run_shell("echo 'budget: none' > berm.yaml && berm trust"), Exits(125));
  EXPECT_THAT(run({"true"}), AllOf(Exits(125), Says("has changed")));
}

TEST_P(Authoring, ALearnedPolicyPassesTheSameRunAndNoMore) {
  write("~/.aws/credentials");
  const std::string work =
      "set -e; for i in 1 2 3 4 5 6; do echo > page$i; done; rm old1 old2;"
      "mkdir -p ~/.config/tool; echo > ~/.config/tool/state; git reset --hard 2>/dev/null || test $? = 128";
  const auto prepare = [&] {
    plain_shell("rm -rf page* ~/.config");
    write_files("old", 2);
  };
  policy("budget: {max_files: 2, max_deletes: 1, max_writes: 3}");
  prepare();
  ASSERT_THAT(run_shell("cat ~/.aws/credentials;" + work, {"--observe"}), Exits(0));
  const Result learned = berm({"learn"});
  ASSERT_THAT(learned, Exits(0));
  write(root() + "/learned.yaml", learned.out);
  const Words under_learned = {
      "run", "--mode", mode_name(variant().mode), "-p", root() + "/learned.yaml", "--", "sh", "-c"};
  prepare();
  EXPECT_THAT(berm(under_learned + Words{work}), Succeeds()) << learned.out;
  EXPECT_THAT(berm(under_learned + Words{"cat ~/.aws/credentials"}), Refuses("filesystem.deny"));
  EXPECT_THAT(berm(under_learned + Words{"echo > ~/.config/other"}), Refuses("filesystem.read_only"));
}

}  // namespace
}  // namespace berm::test
