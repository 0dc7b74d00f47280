// How ./dev test-released judges the results of the release's tests.

#include "tests/harness/end_to_end.h"
#include "tests/source_tree/source_tree.h"

namespace berm::test {
namespace {

Result judge(const std::string& listed,
             const std::string& results = "a passed\nb/x failed\nb/y failed\nc not-run\n") {
  const Sandbox sandbox;
  sandbox.write("listed", "# a comment\n\n" + listed);
  return sandbox.plain({source_path("tests/released/judge.sh"), "listed"}, results);
}

TEST(ReleasedDifferences, MustBeExactlyThoseListed) {
  EXPECT_THAT(judge("b/* why\nc why"), AllOf(Exits(0), Prints("1 passed, 2 differ")));
  EXPECT_THAT(judge("b/x why\n"), AllOf(Exits(1), Says("b/y fails")));
  EXPECT_THAT(judge("b/* why\na why\n"), AllOf(Exits(1), Says("a passes")));
  EXPECT_THAT(judge("b/* why\nd why\n"), AllOf(Exits(1), Says("d is listed, but is no test")));
  EXPECT_THAT(judge("b/*\n"), AllOf(Exits(1), Says("without a reason")));
  EXPECT_THAT(judge("", "c not-run\n"), AllOf(Exits(1), Says("no test ran")));
}

}  // namespace
}  // namespace berm::test
