// Under a policy that allows them, calls give the same answers and leave the same files as without berm.
//
// BERM_TEST_SEED and BERM_TEST_OPERATIONS choose another or a longer run:
//   BERM_TEST_SEED=7 BERM_TEST_OPERATIONS=1000000 build/tests/bin/e2e_differential

#include "generator.h"
#include "policy/support/text.h"
#include "tests/harness/end_to_end.h"
#include "tests/harness/setting.h"

namespace berm::test {
namespace {

class Differential : public EndToEnd {
 protected:
  struct Outcome {
    Result result;
    std::map<std::string, std::string> files;
  };

  // The arena's path is in the script, so both runs use the same one.
  Outcome play(const Words& command, const Words& script) {
    make_directory(arena_);
    const Result result =
        plain(command + Words{"-c", R"(cd "$1" && exec "$0" -)", driver(), path(arena_)}, join(script, "\n"));
    Outcome outcome{result, tree(arena_)};
    remove(arena_);
    return outcome;
  }

  // The broker refuses to change a guarded file that has lost its name, as Broker.* shows.
  static Words without_lost_names(const Words& script) {
    Words kept;
    for (const std::string& call : script) {
      if (call.find("{f}") != std::string::npos) kept.emplace_back("replace_if_name_lost {f}");
      kept.push_back(call);
    }
    return kept;
  }

  void compare(const std::string& settings, bool locks_out = true) {
    constexpr uint64_t kOperationsInAScript = 1000;
    policy("budget: {max_files: none, max_deletes: none}\n" + settings);
    const uint64_t first = setting("BERM_TEST_SEED", 1);
    const uint64_t scripts = setting("BERM_TEST_OPERATIONS", 3000) / kOperationsInAScript;
    for (uint64_t seed = first; seed < first + std::max<uint64_t>(scripts, 1); ++seed) {
      Words script = Generator(seed, {path(arena_), sealed(), locks_out}).script(kOperationsInAScript);
      if (sealed() && settings.find("scratch") == std::string::npos) script = without_lost_names(script);
      const Outcome native = play({"sh"}, script), bounded = play(wrapped({"sh"}), script);
      const Words expected = native.result.lines(), answers = bounded.result.lines();
      ASSERT_EQ(expected.size(), script.size()) << native.result.err;
      ASSERT_GT(std::count(expected.begin(), expected.end(), "ok"), 50) << "the script did too little";
      ASSERT_EQ(answers.size(), script.size()) << bounded.result.err;
      for (size_t i = 0; i < script.size(); ++i) {
        if (answers[i] == expected[i]) continue;
        ADD_FAILURE() << "BERM_TEST_SEED=" << seed << ", call " << i << " gave " << answers[i] << " for "
                      << expected[i] << ": " << script[i];
        // After two errors the files are still alike, so later calls can be compared.
        ASSERT_TRUE(answers[i].starts_with('E') && expected[i].starts_with('E'))
            << "after " << script[i - 1] << "\n"
            << bounded.result.err;
      }
      ASSERT_EQ(bounded.files, native.files) << "BERM_TEST_SEED=" << seed;
      remove(state());
    }
  }

  void compare_script(const Words& script, const testing::Matcher<Words>& native_answers) {
    const Outcome native = play({"sh"}, script), bounded = play(wrapped({"sh"}), script);
    ASSERT_THAT(native.result.lines(), native_answers);
    EXPECT_EQ(bounded.result.lines(), native.result.lines()) << bounded.result.err;
    EXPECT_EQ(bounded.files, native.files);
  }

  const std::string arena_ = "area/arena";
};
BERM_SUITE(Differential, every_variant());

// A change is refused if the old version cannot be kept, and only root can keep what its owner cannot read.
TEST_P(Differential, OnGuardedFiles) { compare("", uid() == 0); }

TEST_P(Differential, OnGuardedFilesWithoutUndo) { compare("undo: {enabled: false}"); }
TEST_P(Differential, OnScratchFiles) { compare("filesystem: {scratch: [area]}"); }

TEST_P(Differential, WithReadsCheckedToo) {
  compare(R"(filesystem: {deny: ["**/.env"], seal_reads: true})"
          "\nundo: {enabled: false}");
}

TEST_P(Differential, WhereACallHasTwoFaults) {
  const Words script = {"symlinkat loop/" + std::string(200, 'x') + " cwd loop",
                        "symlinkat none cwd link",
                        "g=openat cwd file wronly|creat 0644",
                        "mkdirat cwd gone 0755",
                        "d=openat cwd gone rdonly|directory 0",
                        "unlinkat cwd gone at_removedir",
                        "unlink loop/a",
                        "syscall openat2 cwd link how:wronly|opath:0:no_symlinks 24",
                        "syscall openat2 cwd link/ how:wronly|creat:0644:no_symlinks 24",
                        "syscall openat2 cwd link/a/ how:wronly|creat:0644:no_symlinks 24",
                        "openat cwd /proc/self/fd/{d}/a/ wronly|creat 0644",
                        "rename /proc/self/fd/{d}/a file/a"};
  compare_script(script,
                 AllOf(SizeIs(script.size()), Contains("ELOOP"), Contains("EINVAL"), Contains("ENOTDIR")));
}

TEST_P(Differential, FromADirectoryThatWasRemoved) {
  const Words script = {"mkdir outer 0755",   "mkdir outer/gone 0755",
                        "chdir outer/gone",   "rmdir ../gone",
                        "mkdir . 0755",       "mkdir inner 0755",
                        "mkdir ../gone 0755", "rename ../gone /proc/self/cwd/../../moved",
                        "rmdir ../../outer",  "mkdir ../beside 0755",
                        "write ../../file"};
  compare_script(script,
                 ElementsAre("ok", "ok", "ok", "ok", "EEXIST", "ENOENT", "ok", "ok", "ok", "ENOENT", "ok"));
}

TEST_P(Differential, BeneathADirectoryThatCannotBeSearched) {
  policy("filesystem: {scratch: [area]}");
  const Words script = {"mkdir locked 0755",
                        "mkdir locked/a 0755",
                        "mkdir locked/a/b 0755",
                        "d=open locked/a opath",
                        "chdir locked/a/b",
                        "chmod ../.. 0",
                        "mkdir ../by-dots 0755",
                        "mkdir /proc/self/fd/{d}/by-descriptor 0755",
                        "rename /proc/self/cwd/../by-dots moved",
                        "chmod " + path(arena_) + "/locked 0755"};
  compare_script(script, AllOf(SizeIs(script.size()), Not(Contains(StartsWith("E")))));
}

TEST_P(Differential, OnTheOldestKernel) {
  set_env("BERM_TEST_LANDLOCK_ABI", "2");
  compare("filesystem: {scratch: [area]}");
}

}  // namespace
}  // namespace berm::test
