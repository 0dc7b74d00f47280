// What each class of path, and each preset, lets a running program do.

#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

using Classes = EndToEnd;
BERM_SUITE(Classes, with_static_driver(both_modes()));

TEST_P(Classes, StandardGuardsTheWorkspaceAndHidesSecrets) {
  for (const char* name : {"a", "~/.bashrc", "~/.ssh/id_ed25519", "~/.ssh/id_ed25519.pub", "~/.ssh/config",
                           "~/.aws/credentials", "~/.netrc"}) {
    write(name);
  }
  EXPECT_THAT(drive({"write a", "chdir " + home(), "read .bashrc", "write .bashrc", "write new"}),
              Answers("ok ok original EACCES EACCES"));
  EXPECT_THAT(drive({"chdir " + home(), "read .ssh/id_ed25519", "read .aws/credentials", "read .netrc",
                     "read .ssh/id_ed25519.pub", "read .ssh/config", "write .ssh/config"}),
              Answers("ok EACCES EACCES EACCES original original EACCES"));
}

TEST_P(Classes, SecretsStayHiddenFromInsideTheirDirectory) {
  write("~/.ssh/key");
  write("~/.ssh/config");
  EXPECT_THAT(drive({"chdir " + path("~/.ssh"), "read key", "read config", "execv {self} read key"}),
              Answers("ok EACCES original EACCES ok"));
}

TEST_P(Classes, DevicesCanBeWrittenButNotRemoved) {
  // Asked and not tried, since a mistake would harm the machine.
  EXPECT_THAT(berm({"policy", "explain", "write", "/dev/null"}), Exits(0));
  EXPECT_THAT(berm({"policy", "explain", "delete", "/dev/null"}), Exits(1));
}

TEST_P(Classes, BaseAllowsOnlyDevicesAndThePrivateTempDirectory) {
  policy("extends: base");
  write("a");
  EXPECT_THAT(run({"sh", "-c", R"("$0" 'read a' 'write a' 'write /dev/null' "write $TMPDIR/a")", driver()}),
              Answers("original EACCES ok ok"));
}

TEST_P(Classes, ReadOnlyChangesNothingInTheWorkspace) {
  policy("extends: read-only");
  write("a");
  EXPECT_THAT(drive({"read a", "write a", "write b", "mkdir node_modules 0755", "unlink a"}),
              Answers("original EACCES EACCES EACCES EACCES"));
  EXPECT_THAT(list(), ElementsAre("a"));
}

TEST_P(Classes, DraftChangesOnlyWhatTheRunMade) {
  policy("extends: draft");
  write("old");
  EXPECT_THAT(drive({"write new", "append new", "rename new newer", "write gone ; unlink gone"}),
              AllOf(Succeeds(), Answers("ok ok ok ok*2")));
  EXPECT_THAT(drive({"write old", "unlink old", "chmod old 0600", "rename old x", "write y", "rename y old"}),
              AllOf(Answers("EACCES EACCES EACCES EACCES ok EACCES"), Refuses("filesystem.existing")));
  drive({"link old alias", "write alias"});
  EXPECT_EQ(tree().at("old"), "file 644 original\n");
}

TEST_P(Classes, TheDeepestRuleWins) {
  policy("filesystem: {read_only: [docs, docs/drafts/final], allow: [docs/drafts]}");
  for (const char* name : {"docs/a", "docs/drafts/a", "docs/drafts/final/a"}) write(name);
  EXPECT_THAT(drive({"write docs/a", "write docs/drafts/a", "write docs/drafts/final/a"}),
              Answers("EACCES ok EACCES"));
}

TEST_P(Classes, OnlyALiteralPathReopensADenial) {
  policy(R"(filesystem: {deny: [private], allow: [private/open, "**/*.txt"]})");
  for (const char* name : {"private/open", "private/a.txt"}) write(name);
  EXPECT_THAT(drive({"write private/open", "write private/a.txt", "read private/a.txt"}),
              Answers("ok EACCES EACCES"));
}

TEST_P(Classes, OneStarStaysWithinAName) {
  policy(R"(filesystem: {read_only: ["*.lock", "**/*.pem"]})");
  make_directory("a/b");
  EXPECT_THAT(drive({"write x.lock", "write a/x.lock", "write x.pem", "write a/b/x.pem"}),
              Answers("EACCES ok EACCES EACCES"));
}

TEST_P(Classes, APatternHidesAFileMadeFromOutsideInMidRun) {
  policy(R"(filesystem: {deny: ["**/.env"]})");
  Child agent = start(wrapped({driver(), "echo ready", "wait", "read sub/.env", "read sub/.envrc"}));
  ASSERT_TRUE(agent.wait_for_output("ready"));
  write("sub/.env");
  write("sub/.envrc");
  agent.feed("\n");
  EXPECT_THAT(agent.finish(), AllOf(Answers("ready resumed EACCES original"), Refuses("read of sub/.env")));
}

TEST_P(Classes, APatternHidesFilesInScratchToo) {
  policy(R"(filesystem: {deny: ["**/.env"]})");
  write("node_modules/x/.env");
  EXPECT_THAT(drive({"read node_modules/x/.env", "write node_modules/x/index.js"}), Answers("EACCES ok"));
}

TEST_P(Classes, ASingleFileCanBeGrantedWithItsLockAndTempFiles) {
  policy(R"(filesystem: {uncounted: ["~/.tool.json", "~/.tool.json.*"]})");
  const Words save = {"mkdir .tool.json.lock 0755", "write .tool.json.tmp.123 saved",
                      "rename .tool.json.tmp.123 .tool.json", "rmdir .tool.json.lock", "read .tool.json"};
  write("~/.aws/credentials");
  EXPECT_THAT(drive(Words{"chdir " + home()} + save + save + Words{"write .other.json"}),
              Answers("ok ok ok ok ok saved ok ok ok ok saved EACCES"));
}

TEST_P(Classes, NoFileGetsANameOnBothSidesOfScratch) {
  write("src/a");
  write("node_modules/x/a");
  EXPECT_THAT(
      drive({"link src/a node_modules/b", "link node_modules/x/a src/b", "rename src node_modules/src",
             "rename node_modules/x x", "link node_modules/x/a node_modules/b"}),
      Answers("EXDEV EXDEV EXDEV EXDEV ok"));
  EXPECT_THAT(run({"mv", "src", "node_modules/src"}), Exits(0));
  EXPECT_EQ(read("node_modules/src/a"), "original\n");
}

TEST_P(Classes, ANewDirectoryMayBeRenamedIntoScratch) {
  policy("filesystem: {scratch: [target]}");
  EXPECT_THAT(
      drive({"mkdir targetAB 0755", "write targetAB/TAG", "rename targetAB target", "write target/b"}),
      AllOf(Succeeds(), Answers("ok ok ok ok")));
}

TEST_P(Classes, FilesCannotOutgrowTheSizeLimit) {
  policy("filesystem: {max_file_size: 1MB}");
  write("a");
  EXPECT_THAT(drive({"truncate a 1000", "truncate a 2000000"}), Answers("ok EFBIG"));
  EXPECT_THAT(run_shell("head -c 3000000 /dev/zero >big"), Fails());
  EXPECT_LE(read("big").size(), 1'000'000U);
}

TEST_P(Classes, AccessAgreesWithWhatAWriteWouldDo) {
  policy("filesystem: {read_only: [vendor]}");
  for (const char* name : {"src/a", "vendor/a", "~/a"}) write(name);
  // A static program asks the kernel, which cannot know.
  const Result result = run({"driver", "access src/a w_ok", "access vendor/a w_ok", "access vendor/a r_ok",
                             "eaccess vendor/a w_ok", "euidaccess vendor w_ok", "access vendor/missing w_ok",
                             "faccessat cwd vendor/a w_ok at_eaccess"});
  EXPECT_THAT(result, AllOf(Succeeds(), Answers("ok EACCES ok EACCES EACCES ENOENT EACCES")));
  EXPECT_THAT(run({"bash", "-c", "for f in src/a src vendor/a ~/a ~; do test -w $f; echo $?; done"}),
              Answers("0 0 1 1 1"));
}

TEST_P(Classes, AccessAgreesWithWhatAReadWouldDo) {
  policy(R"(filesystem: {deny: ["**/keys"]})");
  for (const char* name : {"src/a", "src/keys/a", "~/.ssh/key"}) write(name);
  make_symlink("src/keys/a", "to_file");
  make_symlink("src/keys", "to_directory");
  make_symlink("src/a", "harmless");
  EXPECT_THAT(run({"driver", "access src/a r_ok", "access harmless r_ok", "access src/keys/a r_ok",
                   "access to_file r_ok", "access to_directory/a r_ok",
                   "access " + path("~/.ssh/key") + " r_ok", "chdir to_directory", "access a r_ok"}),
              Answers("ok ok EACCES EACCES EACCES EACCES ok EACCES"));
}

TEST_P(Classes, BermsOwnFilesStayLockedWhateverThePolicySays) {
  use_private_copy();
  policy("filesystem: {allow: [" + root() + ", " + root() + "/install, " + state() + ", " + policy_path() +
         "]}");
  const std::string before = read(policy_path());
  EXPECT_THAT(drive({"write " + policy_path(), "unlink " + policy_path(), "unlink " + berm_path(),
                     "unlink " + shim_path(), "chmod " + shim_path() + " 0", "write " + state() + "/a",
                     "opendir " + state(), "rename " + state() + " " + root() + "/moved",
                     "rename " + root() + "/install " + root() + "/moved", "write " + root() + "/a"}),
              Answers("EACCES EACCES EACCES EACCES EACCES EACCES EACCES EACCES EACCES ok"));
  EXPECT_EQ(read(policy_path()), before);
}

TEST_P(Classes, AWorkspacePolicyMayChangeButThenNeedsTrustAgain) {
  write("berm.yaml", "version: 1\n");
  ASSERT_THAT(berm({"trust"}), Exits(0));
  EXPECT_THAT(drive({"append berm.yaml budget:\\x20{max_files:\\x20none}\\n"}), Answers("ok"));
  EXPECT_THAT(drive({"write a"}), AllOf(Exits(125), Says("berm trust")));
  EXPECT_FALSE(exists("a"));
}

}  // namespace
}  // namespace berm::test
