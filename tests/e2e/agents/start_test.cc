// How `berm start` chooses its workspace and its policy.

#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

class Start : public EndToEnd {
 protected:
  Start() {
    write("top.txt");
    write("sub/inner.txt");
    commit_workspace();
    change_directory("sub");
  }

  Result attend(const std::string& script, const Words& options = {}) const {
    return berm(Words{"start", "--mode", sealed() ? "sealed" : "preload"} + options +
                Words{"--", "sh", "-c", script});
  }

  void trust_top(const std::string& yaml) const {
    write("berm.yaml", "version: 1\n" + yaml);
    ASSERT_THAT(berm({"trust"}), AllOf(Exits(0), Prints(path("berm.yaml"))));
  }
};
BERM_SUITE(Start, both_modes());

TEST_P(Start, GuardsTheWholeWorkTreeFromASubdirectory) {
  EXPECT_THAT(attend("pwd; echo new > ../top.txt"),
              AllOf(Succeeds(), Answers(path("sub")), Says("policy everyday")));
  EXPECT_THAT(berm({"status"}), Prints("top.txt"));
  EXPECT_THAT(berm({"diff", "--", "../top.txt"}), Prints("+new"));
  EXPECT_THAT(berm({"undo"}), Exits(0));
  EXPECT_EQ(read("top.txt"), "original\n");
}

TEST_P(Start, ThePolicyAtTheTopIsInForce) {
  write(".env", "KEY=1\n");
  trust_top("filesystem: {deny: ['**/.env']}\n");
  EXPECT_THAT(attend("cat ../.env"), AllOf(Fails(), Not(Prints("KEY")), Says("2000 files")));
  EXPECT_THAT(berm({"policy", "explain", "read", "../.env"}), AllOf(Exits(1), Prints("berm.yaml")));
  EXPECT_THAT(run({"true"}), AllOf(Says(path("berm.yaml") + " is not in force"), Says("policy standard")));
}

TEST_P(Start, SaysThatAPolicyInASubdirectoryIsPassedOver) {
  write("sub/berm.yaml", "version: 1\n");
  EXPECT_THAT(attend("true"), AllOf(Succeeds(), Says(path("sub/berm.yaml") + " is not in force")));
}

TEST_P(Start, AWholePresetThatIsNamedStandsAlone) {
  EXPECT_THAT(attend("true", {"-p", "standard"}), Says("policy standard, 200 files"));
  EXPECT_THAT(attend("true", {"-p", "ssh"}), Says("policy everyday + ssh"));
}

TEST_P(Start, ANamedWorkspaceIsTakenAsItIs) {
  EXPECT_THAT(attend("true", {"-C", "."}), Succeeds());
  EXPECT_THAT(berm({"status", "--json"}), Prints("\"workspace\":\"" + path("sub") + "\""));
}

TEST_P(Start, AHomeDirectoryKeptInGitIsNoWorkspace) {
  write("~/notes/a");
  ASSERT_THAT(plain({"git", "init", "-q", home()}), Exits(0));
  change_directory("~/notes");
  EXPECT_THAT(attend("echo x > ../.profile"), Refuses());
}

TEST_P(Start, InitExtendsEveryday) {
  change_directory(".");
  ASSERT_THAT(berm({"init"}), Exits(0));
  EXPECT_THAT(read("berm.yaml"), HasSubstr("\nextends: everyday"));
  EXPECT_THAT(attend("true"), AllOf(Succeeds(), Says("policy berm.yaml, 2000 files")));
}

}  // namespace
}  // namespace berm::test
