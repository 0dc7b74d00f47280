// Every way into the kernel through libc meets the same rules.

#include "policy/support/paths.h"
#include "tests/harness/call_trial.h"
#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

using EntryPoints = EndToEnd;
BERM_SUITE(EntryPoints, every_variant());

Words file_changes() {
  return libc_file_changes() + system_call_file_changes("syscall") + system_call_time_changes("syscall");
}

Words all_changes() {
  return file_changes() + libc_directory_changes() + system_call_directory_changes("syscall");
}

TEST_P(EntryPoints, ChangeGuardedFiles) {
  policy("budget: {max_files: none, max_deletes: none}");
  const CallTrial trial(*this, "src", all_changes());
  EXPECT_THAT(trial.answers_other_than({"ok"}), IsEmpty());
  EXPECT_THAT(trial.calls_that_changed_something(), SizeIs(testing::Gt(100U)));
}

TEST_P(EntryPoints, ChangeScratchFilesWithNoBudget) {
  policy("filesystem: {scratch: [cache]}\nbudget: {max_writes: 0}");
  const CallTrial trial(*this, "cache", all_changes());
  EXPECT_THAT(trial.answers_other_than({"ok"}), IsEmpty());
}

TEST_P(EntryPoints, AreRefusedInAReadOnlyPartOfTheWorkspace) {
  policy("filesystem: {read_only: [vendor]}");
  const CallTrial trial(*this, "vendor", all_changes());
  EXPECT_THAT(trial.answers_other_than({"EACCES"}), IsEmpty());
  EXPECT_THAT(trial.calls_that_changed_something(), IsEmpty());
}

TEST_P(EntryPoints, AreRefusedInTheHomeDirectory) {
  const CallTrial trial(*this, "~/notes", all_changes());
  EXPECT_THAT(trial.answers_other_than({"EACCES"}), IsEmpty());
  EXPECT_THAT(trial.calls_that_changed_something(), IsEmpty());
}

TEST_P(EntryPoints, AreRefusedWithNoBudget) {
  policy("budget: {max_files: 0}");
  const CallTrial trial(*this, "src", file_changes());
  EXPECT_THAT(trial.answers_other_than({"EDQUOT"}), IsEmpty());
  EXPECT_THAT(trial.calls_that_changed_something(), IsEmpty());
}

TEST_P(EntryPoints, ReadOnlyWhatIsNotDenied) {
  policy("filesystem: {deny: [private]}");
  for (const std::string folder : {"public", "private", "~/.ssh"}) {
    const std::string directory = path(folder), file = directory + "/file";
    write(file);
    const Result result = drive({
        "open " + file,
        "open64 " + file,
        "openat cwd " + file,
        "openat64 cwd " + file,
        "__open_2 " + file,
        "__open64_2 " + file,
        "__openat_2 cwd " + file,
        "__openat64_2 cwd " + file,
        "fopen " + file + " r",
        "fopen64 " + file + " r",
        "freopen " + file + " r",
        "freopen64 " + file + " r",
        "syscall openat cwd " + file,
        "syscall openat2 cwd " + file + " how:rdonly:0:0 24",
        "open " + directory + " directory",
        "opendir " + directory,
        "scandir " + directory,
    });
    EXPECT_THAT(result.lines(), AllOf(SizeIs(17), Each(folder == "public" ? "ok" : "EACCES"))) << folder;
  }
}

TEST_P(EntryPoints, MakeAnonymousFilesForFree) {
  policy("budget: {max_writes: 0}");
  EXPECT_THAT(drive({"tmpfile", "tmpfile64", "m=memfd_create name", "fchmod {m} 0600",
                     "write /proc/self/fd/{m}", "get {m}"}),
              AllOf(Succeeds(), Answers("ok ok ok ok ok changed")));
}

TEST_P(EntryPoints, TreatSharedMemoryAsAFileInDevShm) {
  const std::string name = "/" + std::string(name_of(root()));
  const Words calls = {"shm_open " + name + " rdwr|creat 0600", "shm_unlink " + name};
  EXPECT_THAT(drive(calls), Answers("ok ok"));
  policy("extends: base");
  EXPECT_THAT(drive(calls), Answers("EACCES ENOENT"));
}

}  // namespace
}  // namespace berm::test
