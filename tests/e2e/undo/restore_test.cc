#include <csignal>
#include <random>

#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

class Undo : public EndToEnd {
 protected:
  // The id in "`berm undo ID` takes this back".
  static std::string undo_id(const Result& result) {
    const size_t at = result.err.rfind("`berm undo ");
    return at == std::string::npos ? "none" : result.err.substr(at + 11, 8);
  }

  std::string times() const { return plain_shell("find . ! -type d -printf '%p %T@ %n\\n' | sort").out; }
};
BERM_SUITE(Undo, with_each_user(both_modes()));

TEST_P(Undo, PutsBackEveryKindOfChangeAndCanBeUndone) {
  for (const char* name : {"edited", "emptied", "saved", "moved", "replaced", "mode", "tree/deep/a", "dir/a"})
    write(name, name);
  write("large", std::string(300'000, 'x'));
  write("odd\n\xff name");
  make_symlink("edited", "link");
  make_directory("empty");
  ASSERT_THAT(plain_shell("touch -d 2001-02-03 edited tree/deep/a; ln edited twin; mkfifo pipe"), Succeeds());
  const auto before = tree();
  const std::string times_before = times();

  ASSERT_THAT(
      run_shell("set -e; echo more >> edited; : > emptied; sed -i s/s/S/ saved; mv moved replaced;"
                "chmod 755 mode; rm -r tree empty large pipe odd* twin; mv dir renamed; echo x > renamed/a;"
                "ln -sf saved link; mkdir -p new/deep; echo new > new/deep/file"),
      Succeeds());
  const auto after = tree();
  EXPECT_THAT(berm({"undo", "--dry-run"}),
              AllOf(Succeeds(), Prints("would restore  large"), Prints("would remove   new/")));
  EXPECT_EQ(tree(), after);

  const Result undone = berm({"undo"});
  EXPECT_THAT(undone, AllOf(Succeeds(), Prints("moved     replaced -> moved"), Prints("odd\\n\\xff name")));
  EXPECT_EQ(tree(), before);
  EXPECT_EQ(times(), times_before);
  EXPECT_THAT(berm({"undo"}), AllOf(Succeeds(), Says("nothing to undo")));
  EXPECT_THAT(berm({"undo", undo_id(undone)}), Succeeds());
  EXPECT_EQ(tree(), after);
}

TEST_P(Undo, GetsPastModesThatShutTheOwnerOut) {
  write("secret", "hidden", 0);
  write("big_secret", std::string(100'000, 's'), 0);
  write("dir/inner/a");
  write("frozen/a", "read-only", 0444);
  ASSERT_THAT(plain({"chmod", "555", "frozen"}), Succeeds());
  const auto before = tree();
  ASSERT_THAT(
      run_shell("set -e; rm -f secret big_secret; echo x > dir/inner/a; chmod 0 dir/inner/a dir/inner dir;"
                "chmod -R u+w frozen; rm -r frozen; mkdir made; echo x > made/a; chmod 0 made"),
      Succeeds());
  EXPECT_THAT(berm({"undo"}), Succeeds());
  EXPECT_EQ(tree(), before);
}

TEST_P(Undo, SkipsLaterEditsUnlessForced) {
  write("a");
  write("b");
  ASSERT_THAT(run_shell("echo agent | tee a b"), Succeeds());
  write("a", "mine\n");
  EXPECT_THAT(berm({"undo"}),
              AllOf(Exits(1), Prints("skipped   a: it changed after the run"), Says("--force")));
  EXPECT_EQ(read("a") + read("b"), "mine\noriginal\n");
  EXPECT_THAT(berm({"undo", "--force"}), Succeeds());
  EXPECT_EQ(read("a"), "original\n");
}

TEST_P(Undo, TakesPathsFromTheCurrentDirectoryAndFollowsNoPlantedLink) {
  write("sub/dir/a");
  write("sub/b");
  write("~/a", "outside");
  ASSERT_THAT(run_shell("rm -r sub/dir sub/b && ln -s ~ sub/dir"), Succeeds());
  change_directory("sub");
  EXPECT_THAT(berm({"undo", "dir/a"}), AllOf(Exits(125), Says("Paths go after --")));
  EXPECT_THAT(berm({"undo", "--", "dir/a"}), Succeeds());
  EXPECT_EQ(read("sub/dir/a") + read("~/a"), "original\noutside");
  EXPECT_FALSE(exists("sub/b"));
}

TEST_P(Undo, TakesBackWhatWentThroughScratch) {
  write("out");
  write("over");
  write("node_modules/in", "from scratch");
  ASSERT_THAT(run_shell("mv out node_modules/ && echo x > node_modules/out && mv node_modules/in over"),
              Succeeds());
  EXPECT_THAT(berm({"undo"}), Succeeds());
  EXPECT_EQ(read("out") + read("over"), "original\noriginal\n");
}

TEST_P(Undo, RestoresEverythingAfterBermIsKilled) {
  policy("extends: privileged");
  write_files("f", 300);
  write("large", std::string(200'000, 'x'));
  const auto before = tree();
  for (const char* milestone : {"done 1\n", "done 40\n", "done 150\n"}) {
    Child agent = start(wrapped({"sh", "-c",
                                 "rm large; for i in $(seq 300); do "
                                 "echo x >> f$i; mv f$i g$i; echo done $i; done; read end"}));
    ASSERT_TRUE(agent.wait_for_output(milestone));
    agent.signal(SIGKILL);
    agent.finish();
    EXPECT_THAT(berm({"runs"}), Prints("killed"));
    EXPECT_THAT(berm({"undo"}), Succeeds());
    ASSERT_EQ(tree(), before);
  }
}

TEST_P(Undo, CarriesOnAfterBeingKilled) {
  policy("extends: privileged");
  write_files("dir/f", 1500);
  const auto before = tree();
  ASSERT_THAT(run({"rm", "-r", "dir"}), Succeeds());
  Child undo = start({"berm", "undo"});
  ASSERT_TRUE(wait_until([&] { return exists("dir/f1"); }));
  undo.signal(SIGKILL);
  undo.finish();
  EXPECT_THAT(berm({"undo"}), Succeeds());
  EXPECT_EQ(tree(), before);
}

TEST_P(Undo, GivesTheTreeBeforeAnyCommandOfARandomScript) {
  policy("extends: privileged");
  constexpr const char* kVerbs[] = {"echo $$ > A", "echo $$ >> A", "rm -rf A",       "mkdir -p A",
                                    "mv -T A B",   "mv A B",       "ln -f A B",      "cp -a A B",
                                    "chmod 700 A", "sed -i 1p A",  "truncate -s 3 A"};
  std::mt19937 random(static_cast<unsigned>(variant().mode) * 2 + static_cast<unsigned>(variant().user));
  const auto name = [&] {
    const std::string top(1, static_cast<char>('a' + random() % 4));
    return random() % 2 == 0 ? top : top + "/" + static_cast<char>('a' + random() % 3);
  };
  for (const char* each : {"a/a", "a/b", "b/a", "b/c/a", "c"}) write(each, each);

  // Each round begins by making a marker, whose event is the point to go back to.
  Child agent = start(wrapped({"sh"}));
  std::vector<std::map<std::string, std::string>> trees;
  for (int round = 0; round < 6; ++round) {
    trees.push_back(tree());
    std::string script = "mkdir round" + std::to_string(round);
    for (int i = 0; i < 8; ++i) {
      script += "; ";
      for (const char c : std::string_view(kVerbs[random() % std::size(kVerbs)])) {
        script += c == 'A' || c == 'B' ? name() : std::string(1, c);
      }
    }
    agent.feed("sh -c '" + script + "'; echo over\n");
    ASSERT_TRUE(agent.wait_for_output("over\n"));
  }
  agent.finish();
  for (const int round : {4, 1, 5, 0}) {
    const std::string event =
        berm({"log", "--json", "--action", "create", "--path", "round" + std::to_string(round)}).out;
    const std::string seq = std::to_string(std::stoi(event.substr(event.find(':') + 1)));
    EXPECT_THAT(berm({"undo", "--to", seq}), Succeeds());
    EXPECT_EQ(tree(), trees[round]) << "round " << round;
  }
}

}  // namespace
}  // namespace berm::test
