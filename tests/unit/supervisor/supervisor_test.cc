#include "launcher/supervisor/supervisor.h"

#include <unistd.h>

#include <cstdlib>
#include <stdexcept>

#include "policy/compile/load.h"
#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

// A supervisor takes over its process's signals and children, so each is run in a process of its own.
class Supervisor : public testing::Test, public Sandbox {
 protected:
  // Exits with 1 if supervise() throws.
  [[noreturn]] void supervise_here(const RunOptions& options) const {
    setenv("HOME", home().c_str(), 1);
    setenv("BERM_STATE_DIR", state().c_str(), 1);
    Policy standard = load_policy({.workspace = workspace(), .file = "standard", .state_directory = state()});
    standard.mode = berm::Mode::kPreload;
    try {
      _exit(chdir(workspace().c_str()) == 0 ? supervise(options, standard, shim_path()) : 2);
    } catch (const std::exception&) {
      _exit(1);
    }
  }
};

TEST_F(Supervisor, TheJournalSurvivesAFailureAfterTheProgramHasRun) {
  write("notes");
  const RunOptions options{.command = {"rm", "notes"},
                           .dry_run = true,
                           .take_back = [](const RunRecord&) -> bool { throw std::bad_alloc(); }};
  EXPECT_EXIT(supervise_here(options), testing::ExitedWithCode(1), "");
  ASSERT_FALSE(exists("notes"));
  EXPECT_THAT(berm({"runs", "--json"}), Prints(R"("exit_code":125)"));
  EXPECT_THAT(berm({"verify"}), Exits(0));
  EXPECT_THAT(berm({"undo"}), Exits(0));
  EXPECT_EQ(read("notes"), "original\n");
}

TEST_F(Supervisor, ARunThatCannotStartLeavesNoRecord) {
  EXPECT_EXIT(supervise_here({.command = {"true"}, .observe = true, .dry_run = true}),
              testing::ExitedWithCode(1), "");
  EXPECT_THAT(list(state() + "/runs"), IsEmpty());
}

}  // namespace
}  // namespace berm::test
