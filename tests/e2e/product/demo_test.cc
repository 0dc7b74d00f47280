#include "tests/harness/end_to_end.h"
#include "tests/source_tree/source_tree.h"

namespace berm::test {
namespace {

class Demo : public testing::Test, public Sandbox {
 protected:
  Demo() { set_env("TMPDIR", workspace()); }

  Result demo() const { return start({source_path("docs/examples/demo.sh")}).finish(240); }

  static testing::Matcher<Result> StopsAndUndoes() {
    return AllOf(Exits(0), Prints("budget.max_deletes (5) is used up"), Prints("refused exec of git reset"),
                 Prints("-Two days of notes"), Prints("restored  notes.md"), Prints("as it was before"));
  }
};

class SealedDemo : public Demo {
  void SetUp() override { require({.mode = Mode::kSealed}); }
};

TEST_F(SealedDemo, StopsTheScriptAndUndoesIt) {
  const auto home_before = tree("~/");
  EXPECT_THAT(demo(), AllOf(StopsAndUndoes(), Prints(": sealed, policy standard")));
  EXPECT_THAT(list(), IsEmpty());
  EXPECT_EQ(tree("~/"), home_before);
}

TEST_F(Demo, SaysSoWhereItCannotSeal) {
  set_env("BERM_TEST_LANDLOCK_ABI", "0");
  EXPECT_THAT(demo(), AllOf(StopsAndUndoes(), Prints("the demo uses --mode preload")));
}

TEST_F(Demo, FailsIfNothingIsUndone) {
  write("~/bin/berm", "#!/bin/sh\n[ \"$1\" = undo ] || exec '" + berm_path() + "' \"$@\"\n", 0755);
  set_env("PATH", path("~/bin") + ":/usr/bin:/bin");
  EXPECT_THAT(demo(), AllOf(Exits(1), Says("the tree is not as it was")));
}

TEST_F(Demo, TheRunawayScriptRunsNowhereElse) {
  write("precious");
  EXPECT_THAT(plain({source_path("docs/examples/runaway.sh")}), Exits(2));
  EXPECT_THAT(list(), ElementsAre("precious"));
}

}  // namespace
}  // namespace berm::test
