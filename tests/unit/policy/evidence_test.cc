#include "loading.h"
#include "policy/git/repository.h"

namespace berm::test {
namespace {

class Evidence : public Loading {
 protected:
  Evidence() { shell("git config --global user.name t; git config --global user.email t@example.org"); }

  // With one finder for the whole test, as a run has.
  bool held(const std::string& name) {
    if (!repositories) repositories.emplace(workspace());
    const auto repository = repositories->around(path(name));
    return repository && repository->holds(path(name));
  }

  // What git stores then differs from the file, so that only the index can tell.
  void use_a_filter() {
    shell("git config filter.up.clean 'tr a-z A-Z'; git config filter.up.smudge 'tr A-Z a-z'");
    write(".gitattributes", "*.up filter=up\n");
  }

  std::optional<WorkTrees> repositories;
};

TEST_F(Evidence, EveryFormOfRepositoryShowsWhatItHolds) {
  for (const std::string& form : std::vector<std::string>{
           "git init -q .", "git init -q --object-format=sha256 .",
           "git init -q .; git config index.version 4", "git init -q .; git config core.splitIndex true",
           "git init -q .; git sparse-checkout set --sparse-index in"}) {
    SCOPED_TRACE(form);
    repositories.reset();
    shell("rm -rf .git in far; " + form);
    use_a_filter();
    for (const std::string& name :
         std::vector<std::string>{"in/clean", "in/edited", "in/a.up", "in/b.up", "far/away"})
      write(name, name);
    shell("ln -s clean in/link; touch -d yesterday in/*.up; git add --sparse -A; git commit -qm one");
    if (form.find("sparse") != std::string::npos) shell("git sparse-checkout reapply; test ! -e far");
    write("in/edited", "changed");
    write("in/b.up", "changed");
    write("in/untracked", "new");
    for (const char* packing : {"true", "git gc -q"}) {
      shell(packing);
      for (const char* name : {"in/clean", "in/link", "in/a.up"}) EXPECT_TRUE(held(name)) << name;
      for (const char* name : {"in/edited", "in/b.up", "in/untracked"}) EXPECT_FALSE(held(name)) << name;
    }
    shell("git stash create; touch -d yesterday in/b.up; git add in/b.up");
    for (const char* name : {"in/edited", "in/b.up"}) EXPECT_TRUE(held(name)) << name;
  }
}

TEST_F(Evidence, AnEntryIsNotBelievedAgainstTheFile) {
  shell("git init -q .");
  for (const std::string& name : std::vector<std::string>{"assumed", "skipped", "disguised", "conflict"})
    write(name, name + "\n");
  shell(R"(touch -d 2020-01-01 *; git add -A; git commit -qm one
           git checkout -qb side; echo side > conflict; git commit -qam side
           git checkout -q -; echo ours > conflict; git commit -qam ours
           git -c merge.conflictStyle=merge merge -s resolve side || true
           git update-index --assume-unchanged assumed; git update-index --skip-worktree skipped
           for name in assumed skipped intended; do echo "more $name" >> $name; done; git add -N intended
           echo DISGUISED > disguised; touch -d 2020-01-01 disguised
           echo never stored > listed; touch -d 2020-01-01 listed; git update-index --add --info-only listed)");
  for (const char* name : {"assumed", "skipped", "intended", "disguised", "conflict", "listed"})
    EXPECT_FALSE(held(name)) << name;
}

TEST_F(Evidence, ARacyOrDamagedIndexProvesNothing) {
  shell("git init -q .");
  use_a_filter();
  shell("echo text > a.up; touch -d yesterday a.up; git add a.up");
  EXPECT_TRUE(held("a.up"));
  shell("touch -r a.up .git/index");
  EXPECT_FALSE(held("a.up"));
  shell("truncate -s 70 .git/index");
  EXPECT_FALSE(held("a.up"));
}

TEST_F(Evidence, LineEndsAreNormalisedOnlyWhereGitWould) {
  shell("git init -q .");
  write(".gitattributes", "*.txt text eol=crlf\n");
  write("sub/.gitattributes", "raw.txt\t-text\n");
  for (const char* name : {"sub/a.txt", "sub/raw.txt", "b.bin"}) write(name, "one\ntwo\n");
  shell("git add -A");
  for (const char* name : {"sub/a.txt", "sub/raw.txt", "b.bin"}) write(name, "one\r\ntwo\r\n");
  EXPECT_TRUE(held("sub/a.txt"));
  EXPECT_FALSE(held("sub/raw.txt"));
  EXPECT_FALSE(held("b.bin"));
  shell("git config core.autocrlf input");
  repositories.reset();
  EXPECT_TRUE(held("b.bin"));
}

TEST_F(Evidence, LargeFileStorageCounts) {
  shell(R"(git init -q .; git lfs install --local; git lfs track '*.bin'
           seq 99999 > a.bin; git add -A; git commit -qm one; touch a.bin; seq 99998 > b.bin)");
  EXPECT_TRUE(held("a.bin"));
  EXPECT_FALSE(held("b.bin"));
}

TEST_F(Evidence, EachFileIsJudgedByTheRepositoryNearestToIt) {
  shell("git init -q .; echo top > top; git add top; git commit -qm one");
  EXPECT_TRUE(held("top"));
  shell(R"(git init -q ../library; (cd ../library; echo module > file; git add file; git commit -qm one)
           git -c protocol.file.allow=always submodule -q add ../library module
           git worktree add -q .trees/linked; git clone -q --shared ../library borrowed
           git init -q inner; cp top inner/copy; cp module/file outer-copy)");
  for (const char* name : {"module/file", ".trees/linked/top", "borrowed/file"})
    EXPECT_TRUE(held(name)) << name;
  for (const char* name : {"inner/copy", "outer-copy"}) EXPECT_FALSE(held(name)) << name;
  shell("rm module/.git");
  EXPECT_TRUE(held("module/file"));
}

TEST_F(Evidence, StartUpReadsNoLargeIndexWhole) {
  shell(R"(git init -q .; printf 'build\n' > .gitignore
           seq -f "100644 1111111111111111111111111111111111111111	src/%g" 4000 | git update-index --index-info
           cp .git/index plain)");
  load();
  for (const char* name : {"build/a", "venv/a", "venv/b/node_modules/a"})
    EXPECT_EQ(match(name).flags, 0) << name;
  EXPECT_EQ(match("src/venv/a").flags, kRuleUnlessTracked);
  for (const std::string& change : std::vector<std::string>{"--index-version 4", "--split-index"}) {
    shell("cp plain .git/index; git update-index " + change);
    load();
    for (const char* name : {"build/a", "venv/a"}) EXPECT_EQ(match(name).flags, kRuleUnlessTracked) << change;
  }
}

}  // namespace
}  // namespace berm::test
