#include <sys/wait.h>
#include <unistd.h>

#include "policy/support/error.h"
#include "workbench.h"

namespace berm::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class Runs : public testing::Test, public Workbench {
 protected:
  ~Runs() override { EXPECT_EQ(chdir("/"), 0); }

  static RunRecord recorded(RunRecord record) {
    begin_run(record);
    return record;
  }
};

TEST_F(Runs, AreLiveWhileTheLockIsHeldAndKeepAnyBytes) {
  RunRecord record{.workspace = "/w\xff\n\\x", .command = {"a\"b", "\x1b"}};
  Fd lock = begin_run(record);
  EXPECT_TRUE(is_live(record));
  EXPECT_EQ(find_run(record.id).exit_code, std::nullopt);
  end_run(record, 3);
  lock.reset();
  const RunRecord found = find_run(record.id.substr(0, 3));
  EXPECT_FALSE(is_live(found));
  EXPECT_EQ(found.workspace, record.workspace);
  EXPECT_EQ(found.command, record.command);
  EXPECT_EQ(found.exit_code, 3);
  EXPECT_EQ(mode_of(record.directory), 0700);
}

TEST_F(Runs, DefaultToTheNewestOfTheNearestWorkspaceThatIsNoUndo) {
  make_directory("sub");
  ASSERT_EQ(chdir(path("sub").c_str()), 0);
  EXPECT_THAT([] { find_run(""); }, ThrowsMessage<Error>(HasSubstr("no run is recorded")));
  recorded({.workspace = workspace()});
  const RunRecord newest = recorded({.workspace = workspace()});
  recorded({.workspace = workspace(), .undoes = newest.id});
  recorded({.workspace = root()});
  recorded({.workspace = home()});
  EXPECT_EQ(find_run("").id, newest.id);
}

TEST_F(Runs, OfANewerFormatOrAnAmbiguousPrefixAreRefused) {
  write(state() + "/runs/abc1/run.json", R"({"version":2,"started_ns":1,"command":7})");
  write(state() + "/runs/abc2/run.json", R"({"version":1,"started_ns":1,"command":[],"supervisor":1})");
  write(state() + "/runs/abc3/run.json", R"({"version":1,"star)");
  EXPECT_EQ(find_run("abc2").id, "abc2");
  EXPECT_THAT([] { find_run("abc1"); }, ThrowsMessage<Error>(HasSubstr("newer berm")));
  EXPECT_THAT([] { find_run("abc"); }, ThrowsMessage<Error>(HasSubstr("2 runs")));
  EXPECT_THAT([] { find_run("abc3"); }, ThrowsMessage<Error>(HasSubstr("there is no run")));
}

TEST_F(Runs, EncloseTheSupervisorsDescendantsWhateverTheirEnvironment) {
  const auto child_is_inside = [] {
    const pid_t child = fork();
    if (child == 0) {
      try {
        require_outside("berm undo");
      } catch (const Error&) {
        _exit(1);
      }
      _exit(0);
    }
    int status = 0;
    return waitpid(child, &status, 0) == child && status != 0;
  };
  begin();
  EXPECT_TRUE(child_is_inside());
  kill();
  EXPECT_FALSE(child_is_inside());
}

}  // namespace
}  // namespace berm::test
