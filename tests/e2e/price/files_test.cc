#include "priced.h"

namespace berm::test {
namespace {

using Files = Priced;
BERM_SUITE(Files, both_modes());

TEST_P(Files, AFormatterCostsOnlyFilesWhereGitHoldsThem) {
  limits("max_files: 6, max_at_risk: 2");
  EXPECT_THAT(work("for word in a b; do sed -i s/^/$word/ src/*; git commit -qam $word; done"), Succeeds());
  EXPECT_THAT(work("sed -i s/^/c/ src/* top"), Refuses("budget.max_files"));
  EXPECT_THAT(work("sed -i s/^/d/ src/*"), Refuses("budget.max_at_risk (2)"));
  EXPECT_EQ(read("src/f3"), "cbaoriginal\n");
  given("git stash store $(git stash create)");
  EXPECT_THAT(work("sed -i s/^/e/ src/*"), Succeeds());
}

TEST_P(Files, IgnoredFilesAreFreeToMakeAndCountWhenLost) {
  EXPECT_THAT(
      work("mkdir data; for n in 1 2 3 4 5 6 7; do echo $n >data/$n; done; rm data/7; echo key >.env"),
      Succeeds());
  EXPECT_THAT(work("rm -rf data .env"), Refuses("budget.max_at_risk"));
  EXPECT_THAT(list("data"), SizeIs(4));
  EXPECT_THAT(berm({"status"}), Prints("0 of 2 left (files overwritten or deleted that git has no copy of)"));
  EXPECT_THAT(berm({"undo"}), Exits(0));
  EXPECT_THAT(list("data"), SizeIs(6));
}

TEST_P(Files, AnOlderFileCannotBeMadeCheap) {
  write_files("data/f", 6);
  for (const char* first :
       {"touch data/CACHEDIR.TAG; rm -r data", "mv data dist; rm -r dist", "mv data $TMPDIR/gone",
        "mkdir dist; mv data dist/; rm -r dist", "git init -q data; rm -rf data"}) {
    const auto before = tree("data");
    EXPECT_THAT(work(first), Refuses("budget.max_")) << first;
    EXPECT_THAT(berm({"undo"}), Exits(0)) << first;
    ASSERT_EQ(tree("data"), before) << first;
    given("rm -rf dist");
  }
}

TEST_P(Files, AToolsDirectoryThatIgnoresItselfIsFreeAndUndoable) {
  write_files("cache/entry", 6);
  given("sleep 0.05; touch cache/CACHEDIR.TAG");  // last, as mypy does
  EXPECT_THAT(work("rm -r cache"), Refuses("budget.max_"));
  ASSERT_THAT(berm({"undo"}), Exits(0));
  write("cache/.gitignore", "*\n");
  EXPECT_THAT(work("rm -r cache"), Succeeds());
  EXPECT_THAT(berm({"undo"}), Exits(0));
  EXPECT_THAT(list("cache"), SizeIs(8));
}

TEST_P(Files, AnOlderOutputDirectoryIsFreeAndUndoable) {
  write_files("out/result", 6);
  EXPECT_THAT(work("rm -r out"), Succeeds());
  EXPECT_THAT(berm({"undo"}), Exits(0));
  EXPECT_THAT(list("out"), SizeIs(6));
}

TEST_P(Files, ANameThatSourcesHaveTooIsOutputOnlyWhereGitIgnoresIt) {
  given("echo /lib >> .gitignore");
  write_files("lib/f", 6);
  write_files("src/lib/f", 6);
  EXPECT_THAT(work("rm -r lib"), Succeeds());
  EXPECT_THAT(berm({"undo"}), Exits(0));
  EXPECT_THAT(list("lib"), SizeIs(6));
  EXPECT_THAT(work("rm -r src/lib"), Refuses("budget.max_deletes"));
  given("git clone -q . lib/a/fork; sed -i s/original/edited/ lib/a/fork/src/*");
  EXPECT_THAT(work("rm -rf lib/a/fork/src"), Refuses("budget.max_at_risk"));
  EXPECT_THAT(work("rm -rf lib/a/fork/.git/objects"), Refuses("history"));
  remove("lib/a");
  remove(".git");
  EXPECT_THAT(work("rm -r lib"), Refuses("budget.max_at_risk"));
}

TEST_P(Files, AnAgentsNoteInGitsDirectoryCostsNothing) {
  limits("max_at_risk: 0");
  write(".git/opencode");
  write("~/bin/opencode", "#!/bin/sh\necho id > .git/$1\n", 0755);
  EXPECT_THAT(run({path("~/bin/opencode"), "opencode"}), Succeeds());
  EXPECT_THAT(run({path("~/bin/opencode"), "HEAD"}), Refuses("budget.max_at_risk"));
}

TEST_P(Files, AToolsDirectoryIsScratch) {
  for (const std::string place : {"env", "src/env"}) {
    write(place + "/pyvenv.cfg");
    write_files(place + "/f", 6);
  }
  write("src/env/clone/.git/objects/pack/a.pack");
  EXPECT_THAT(work("rm -r env src/env; for at in dist src/dist; do mkdir $at; cp src/f* $at; done"),
              Succeeds());
  EXPECT_THAT(berm({"diff"}), AllOf(Not(Prints("f1")), Exits(0)));
}

TEST_P(Files, AMarkAmongOlderFilesShowsNothingToTheNextRun) {
  write_files("data/raw/f", 6);
  // Births are told apart by the clock.
  given("sleep 0.05; touch data/pyvenv.cfg");
  EXPECT_THAT(work("rm -r data/raw"), Refuses("budget.max_at_risk"));
  EXPECT_THAT(berm({"undo"}), Exits(0));
  EXPECT_THAT(list("data/raw"), SizeIs(6));
}

TEST_P(Files, ABuildNeedsNoRepositoryOrMayMakeItsOwn) {
  remove(".git");
  EXPECT_THAT(work("mkdir dist; cp src/* dist; python3 -m venv --without-pip tools"), Succeeds());
  EXPECT_THAT(work("git init -q site; cd site; echo public >.gitignore; git add .; git commit -qm One;"
                   "for n in 1 2; do rm -rf public; cp -r ../src public; done"),
              Succeeds());
  EXPECT_THAT(work("rm -r src"), Refuses("budget.max_at_risk"));
}

TEST_P(Files, OnlyGitMayRemoveItsHistory) {
  limits("max_at_risk: 200");
  EXPECT_THAT(work("git gc -q --prune=now; git clone -q . copy; rm -rf copy"), Succeeds());
  for (const char* script :
       {"rm -rf .git", "mv .git $TMPDIR", "for f in .git/objects/pack/*; do cp -f top $f; done"}) {
    EXPECT_THAT(work(script), Refuses("git's history")) << script;
    EXPECT_THAT(berm({"undo"}), Exits(0));
    ASSERT_THAT(plain({"git", "fsck"}), Exits(0)) << script;
  }
  // No allowance would let it finish, so one would only leave a broken repository.
  EXPECT_THAT(work("rm -rf .git"), Not(Says("/objects`")));
}

TEST_P(Files, ANestedWorkTreeIsJudgedAsTheRepositoryThatItIs) {
  given("git worktree add -q .trees/x");
  EXPECT_THAT(work("sed -i s/^/a/ .trees/x/src/f[1-4]"), Succeeds());
  EXPECT_THAT(work("rm .trees/x/src/f[1-4]"), Refuses("budget.max_at_risk"));
  EXPECT_THAT(work("for n in 1 2 3 4 5; do echo >.trees/x/new$n; done"), Refuses("budget.max_files"));
}

TEST_P(Files, AWorkTreeThatTheRunMadeCanBeClearedAway) {
  EXPECT_THAT(
      work("git worktree add -q .trees/x; echo more >>.trees/x/top; rm -r .trees/x; git worktree prune"),
      Succeeds());
  EXPECT_THAT(work("rm -r src"), AllOf(Refuses("budget.max_deletes"), Refuses("`git rm`")));
}

TEST_P(Files, IgnoredObjectFilesAreFreeToClean) {
  given("for f in src/*; do echo object >$f.o; echo archive >$f.a; done; echo '*.o' >>.gitignore");
  EXPECT_THAT(work("rm src/*.o"), Succeeds());
  EXPECT_THAT(work("rm src/*.a"), Refuses("budget.max_at_risk"));
}

TEST_P(Files, AScratchNameDoesNotCoverTrackedFiles) {
  policy("budget: {max_deletes: 3}");
  for (const std::string place : {"venv", "lib/venv", "lib/fixtures/node_modules"})
    write_files(place + "/f", 4);
  given("git add -f venv lib; git commit -qm More");
  for (const char* script : {"rm -r venv", "rm -r lib/venv", "rm -r lib/fixtures", "mv lib l; rm -r l"}) {
    EXPECT_THAT(work(script), Refuses("budget.max_deletes")) << script;
    EXPECT_THAT(berm({"undo"}), Exits(0));
    ASSERT_EQ(changes(), "") << script;
  }
  write_files("src/venv/f", 4);
  EXPECT_THAT(work("rm -r src/venv"), Succeeds());
}

TEST_P(Files, ExplainGivesThePriceAndItsReason) {
  const auto explain = [&](const Words& words) {
    return berm(Words{"policy", "explain", "-p", "everyday"} + words);
  };
  write("src/f1", "edited\n");
  write_files("data/f", 60);
  write("out/a");
  EXPECT_THAT(explain({"write", "src/f2"}),
              AllOf(Prints("1 of 2000 files\n"), Prints("git can give"), Prints("checked")));
  EXPECT_THAT(explain({"delete", "src/f1"}),
              AllOf(Prints("1 of 200 at risk, 1 of 50 deletes"), Prints("no copy")));
  EXPECT_THAT(explain({"write", "data/new"}), AllOf(Prints("free"), Prints("git ignores it")));
  EXPECT_THAT(explain({"delete", "out/a"}), AllOf(Prints("free"), Prints("can be undone")));
  EXPECT_THAT(explain({"delete", "data"}), AllOf(Prints("60 of 50 deletes"), Prints("over budget")));
  EXPECT_THAT(explain({"delete", ".git"}), AllOf(Prints("over budget"), Prints("history")));
  EXPECT_THAT(explain({"delete", "src", "--json"}), Prints(R"("price":{"files":6,"at_risk":1,"deletes":6,)"));
  EXPECT_THAT(explain({"exec", "git reset --hard"}), AllOf(Exits(1), Prints("held"), Prints("src/f1")));
  given("git stash -q");
  EXPECT_THAT(explain({"exec", "git reset --hard"}), Exits(0));
}

}  // namespace
}  // namespace berm::test
