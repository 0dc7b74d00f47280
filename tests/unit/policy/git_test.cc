#include <fcntl.h>

#include <random>
#include <set>

#include "loading.h"
#include "policy/git/ignore.h"
#include "policy/git/index_search.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm::test {
namespace {

class Git : public Loading {
 protected:
  Git() { shell("git init -q ."); }

  GitIgnore ignore_rules() const {
    const GitLayout layout = find_git_layout(workspace()).value_or(GitLayout());
    return {layout, GitConfig(layout)};
  }

  // Asks git and berm about each path, which ends in a slash if it is a directory.
  void expect_agreement(const Words& names) {
    std::string input;
    for (const std::string& name : names) input += name.substr(0, name.find_last_not_of('/') + 1) + '\0';
    const Result result = plain({"git", "check-ignore", "-z", "--stdin"}, input);
    ASSERT_LE(result.exit_code, 1) << result;
    const Words listed = split(result.out, '\0');
    const std::set<std::string> by_git(listed.begin(), listed.end());
    GitIgnore ignore = ignore_rules();
    for (const std::string& name : names) {
      const std::string bare = name.substr(0, name.find_last_not_of('/') + 1);
      const bool ignored = ignore.ignores(path(bare), name.ends_with('/'));
      ASSERT_EQ(ignored, by_git.contains(bare))
          << name << "\n"
          << plain_shell("tail $(find . -name .gitignore) .git/info/exclude").out;
      ++(ignored ? ignored_count : kept_count);
    }
  }

  int ignored_count = 0;
  int kept_count = 0;
};

TEST_F(Git, RandomIgnoreFilesAgreeWithCheckIgnore) {
  const Words directories = {"", "a/", "b/", "a/a/", "a/b/", "b/ab/", "a/b/a/"};
  Words names(directories.begin() + 1, directories.end());
  for (const std::string& directory : directories) {
    for (const char* file : {"x", "ax", "x.o", "X.O", "a b", "x ", "#x", "!x", "1", "-", "]"}) {
      write(names.emplace_back(directory + file));
    }
  }
  shell("git add a/x.o a/b/a/1 b/ax");
  const Words parts = {
      "a",    "b",    "x",      "*",    "**",          "*.o",           "?",    "a*",   "*x",
      "[ab]", "[!a]", "[a-c]*", "[]-]", "[[:digit:]]", "[[:upper:]].*", "\\#x", "\\!x", "x\\ ",
      "a b",  "?*?",  "[a",     "ab",   "***"};
  std::mt19937 random(7);
  const auto pattern_file = [&] {
    std::string text;
    for (size_t lines = random() % 4; lines > 0; --lines) {
      text += Words{"", "", "", "!", "!", "/", "!/", "#"}[random() % 8] + parts[random() % parts.size()];
      while (random() % 3 == 0) text += "/" + parts[random() % parts.size()];
      text += Words{"\n", "\n", "\n", "/\n", "  \n", "\r\n"}[random() % 6];
    }
    return text;
  };
  for (int round = 0; round < 150 && !HasFailure(); ++round) {
    for (const char* file :
         {".gitignore", "a/.gitignore", "a/b/.gitignore", ".git/info/exclude", "~/.config/git/ignore"}) {
      write(file, pattern_file());
    }
    expect_agreement(names);
  }
  EXPECT_GT(ignored_count, 1000);
  EXPECT_GT(kept_count, 1000);
}

TEST_F(Git, EveryFormOfIndexIsRead) {
  const std::string deep = "out/" + std::string(200, 'n') + "/kept";
  write(".gitignore", "out\nOTHER\n");
  for (const std::string& name : {deep, std::string("out/a"), std::string("out/added"),
                                  std::string("out/loose"), std::string("other/x")})
    write(name);
  for (const char* setup :
       {"git init -q .; git add -f out/a out/n*; git add -fN out/added", "git update-index --index-version 4",
        "git update-index --split-index; git add -f out/added", "git config core.ignoreCase true",
        "rm -rf .git; git init -q --object-format=sha256 .; git add -f out/a"}) {
    shell(setup);
    expect_agreement({deep, "out/", "out/a", "out/added", "out/loose", "other/x"});
  }
}

TEST_F(Git, ADamagedIndexOrASubmoduleIgnoresNothing) {
  write(".gitignore", "*.o\n");
  shell("git update-index --add --cacheinfo 160000,1111111111111111111111111111111111111111,module");
  EXPECT_FALSE(ignore_rules().ignores(path("module/a.o"), false));
  EXPECT_TRUE(ignore_rules().ignores(path("a.o"), false));
  write(".git/index", read(".git/index").substr(0, 70));
  EXPECT_FALSE(ignore_rules().ignores(path("a.o"), false));
}

TEST_F(Git, AnExcludesFileNamedInAConditionalIncludeCounts) {
  write("~/work.conf", "[core]\n\texcludesFile = ~/ignored\n");
  write("~/other.conf", "[core]\n\texcludesFile = ~/nothing\n");
  write("~/ignored", "*.log\n");
  shell(
      "git config --global includeIf.gitdir:work/.path work.conf; git config --global "
      "includeIf.gitdir:/else/.path other.conf");
  expect_agreement({"a.log", "a.txt"});
  EXPECT_EQ(ignored_count, 1);
}

TEST_F(Git, RulesAndIndexStayAsTheyWere) {
  write(".gitignore", "*.o\n");
  write("sub/.gitignore", "*.log\n");
  write("tracked.o");
  shell("git add -f tracked.o");
  GitIgnore ignore = ignore_rules();
  for (const char* name : {"sub/.gitignore", "new/.gitignore"})
    EXPECT_FALSE(ignore.ignores(path(name), false));
  for (const char* name : {".gitignore", "sub/.gitignore", "new/.gitignore", ".git/info/exclude"})
    write(name, "*.c\n");
  shell("git rm -q --cached tracked.o");
  for (const char* name : {"a.c", "sub/a.c", "new/a.c", "tracked.o"})
    EXPECT_FALSE(ignore.ignores(path(name), false)) << name;
  for (const char* name : {"a.o", "sub/a.log"}) EXPECT_TRUE(ignore.ignores(path(name), false)) << name;
}

TEST_F(Git, SearchingAnIndexAgreesWithReadingItWhole) {
  std::mt19937 random(1);
  std::set<std::string> asked = {"", "!", "~", "d1", "d1/e1", "module/a/b", "module.", "\xc3\xa9"};
  std::string entries = "160000 " + std::string(40, '1') + "\tmodule\n";
  for (int i = 0; i < 3000; ++i) {
    const std::string folder =
        "d" + std::to_string(random() % 40) + (i % 3 == 0 ? "/e" : "-") + std::to_string(random() % 9);
    const std::string name = folder + "/" + std::string(1 + random() % (i % 200 == 0 ? 3000 : 20), 'f');
    entries += (i % 2 == 0 ? "100644 " : "120000 ") + std::string(40, '2') + "\t" + name + "\n";
    if (i % 10 == 0) asked.insert({folder, folder + "0", name, name + "g", name + "/g"});
  }
  ASSERT_EQ(plain({"git", "update-index", "--index-info"}, entries).exit_code, 0);
  write("later");
  for (const char* change : {"true", "git write-tree --missing-ok", "git add -N later"}) {
    shell(change);
    GitIndex whole(path(".git"), 20, false);
    whole.load();
    const Fd file(open(path(".git/index").c_str(), O_RDONLY));
    size_t tracked = 0;
    for (const std::string& name : asked) {
      ASSERT_EQ(search_index(file.get(), 20, name), whole.tracks(name)) << name << " after " << change;
      tracked += whole.tracks(name) ? 1 : 0;
    }
    EXPECT_GT(tracked, 300U);
    EXPECT_GT(asked.size() - tracked, 300U);
  }
}

TEST_F(Git, AnIndexThatCannotBeSearchedIsReadWhole) {
  write("build/kept");
  shell("git add build && cp .git/index plain");
  for (const char* change : {"git update-index --index-version 4", "git update-index --split-index",
                             "truncate -s -30 .git/index", "echo more >> .git/index"}) {
    shell(std::string("cp plain .git/index && ") + change);
    const Fd file(open(path(".git/index").c_str(), O_RDONLY));
    EXPECT_EQ(search_index(file.get(), 20, "build"), std::nullopt) << change;
    EXPECT_TRUE(GitIndex(path(".git"), 20, false).tracks("build")) << change;
  }
}

TEST_F(Git, BuildDirectoriesAreScratchOnlyIfIgnoredAndUntracked) {
  write(".gitignore", "build/\ndist\ntarget\n");
  write("dist/kept");
  make_symlink(home(), "target");
  shell("git add -f dist/kept");
  load();
  EXPECT_EQ(class_of("build/a"), "scratch");
  for (const char* name : {"dist/a", "out/a", "target"}) EXPECT_EQ(class_of(name), "guarded") << name;
  EXPECT_EQ(class_of("~/a"), "read_only");
  load("filesystem: {gitignored: guarded}");
  EXPECT_EQ(class_of("build/a"), "guarded");
}

TEST_F(Git, ConfigTextIsReadAsGitReadsIt) {
  for (const char* text :
       {"[core]\n\tbare\n[Remote \"Or\\\"ig\\in\"] URL = a b  # c\n", "[a.B]x=\"q # r\" s\\\n t\\n\r\n;[c]\n",
        "\xef\xbb\xbf[a]\nx =\ny = \"\" z\n[b \"\"]\nk-1=v", "[a] # [b]\\\nx = 1", "[a]\nx = \"open\n",
        "[a]\nx = \\q\n", "[a \"b\"c]\nx=1", "[a]\n1x = 1", "[a]\nx y", "[]\nx=1", "[a]\rx=1\n\r[b]y=2"}) {
    write("text", text);
    const Result result = plain({"git", "config", "--file", "text", "--list", "-z"});
    const auto entries = parse_git_config(text);
    ASSERT_EQ(entries.has_value(), result.exit_code == 0) << text;
    if (!entries) continue;
    std::string listed;
    for (const GitConfigEntry& entry : *entries)
      listed += entry.key + (entry.value == "true" ? "" : "\n" + entry.value) + '\0';
    EXPECT_EQ(listed, result.out) << text;
  }
}

}  // namespace
}  // namespace berm::test
