// What a released berm stored must open whole. tests/released/make_fixture.sh says what the archive holds.

#include "tests/e2e/audit/json_lines.h"
#include "tests/source_tree/source_tree.h"

namespace berm::test {
namespace {

class StoredFormats : public EndToEnd {
 protected:
  // Unpacking gives every file a new inode and change time, as restoring from a backup does.
  StoredFormats() {
    use_private_copy();
    write(root() + "/fixture.tar.gz", read(source_path("tests/released/0.1.0.tar.gz")));
    EXPECT_THAT(plain({"tar", "-C", root(), "-xpzf", root() + "/fixture.tar.gz", "--no-same-owner"}),
                Exits(0));
    set_env("HOME", "/mnt/home");
    set_env("BERM_STATE_DIR", "/mnt/state");
  }

  // Runs berm at the paths, and as the user, that the records name.
  Result there(const Words& arguments) const {
    return plain(Words{"bwrap", "--unshare-user", "--uid", "1000", "--gid", "1000", "--dev-bind", "/", "/",
                       "--bind", root(), "/mnt", "--chdir", "/mnt/work", "/mnt/install/bin/berm"} +
                 arguments);
  }

  Result run_there(const std::string& script) const {
    return there({"run", "--mode", mode_name(variant().mode), "--", "sh", "-c", script});
  }

  std::string id(const std::string& run) const { return read(root() + "/said/" + run + ".id"); }

  // A later berm may add fields, and may word a message better.
  void expect_as_said(const std::string& name, const Words& arguments) const {
    SCOPED_TRACE(name);
    const Result result = there(arguments + Words{"--json"});
    ASSERT_THAT(result, Exits(0));
    const std::vector<Json> said = json_lines(read(root() + "/said/" + name));
    const std::vector<Json> now = json_lines(result.out);
    ASSERT_THAT(said, Not(IsEmpty()));
    ASSERT_EQ(now.size(), said.size()) << result;
    for (size_t i = 0; i < said.size(); ++i) {
      for (const Json& change : Json::diff(said[i], now[i])) {
        const std::string field = change["path"];
        EXPECT_TRUE(change["op"] == "add" || field.starts_with("/suggested_actions/"))
            << change << " in " << said[i].dump().substr(0, 300);
      }
    }
  }

  // Undo removes no git object, and the rest of git's directory is compared through git.
  std::map<std::string, std::string> files(const std::string& directory) const {
    auto found = tree(directory);
    std::erase_if(found, [](const auto& each) { return each.first.starts_with(".git/"); });
    const Result git =
        plain_shell("cd '" + path(directory) + "' && git reflog && git rev-parse HEAD && git ls-files -s");
    EXPECT_THAT(git, Exits(0));
    found[".git"] = git.out;
    return found;
  }

  void expect_as_before(const std::string& run) const {
    EXPECT_TRUE(files(".") == files(root() + "/before/" + run))
        << plain({"diff", "-rq", workspace(), root() + "/before/" + run});
  }
};
BERM_SUITE(StoredFormats, with_each_user(preload_only()));

TEST_P(StoredFormats, AreShownAsTheReleaseShowedThem) {
  expect_as_said("runs", {"runs"});
  for (const std::string run : {"first", "second", "undone"}) {
    for (const char* command : {"log", "verify", "diff", "status"}) {
      expect_as_said(std::string(run).append(".").append(command), {command, id(run)});
    }
  }
}

TEST_P(StoredFormats, UndoGoesBackThroughEveryRun) {
  expect_as_before("undone");
  EXPECT_THAT(there({"undo", id("second")}), Exits(0));
  expect_as_before("second");
  EXPECT_THAT(there({"undo", id("first")}), Exits(0));
  expect_as_before("first");
}

TEST_P(StoredFormats, UndoStillLeavesALaterEditAlone) {
  write("notes.txt", "mine\n");
  EXPECT_THAT(there({"undo", id("second")}), AllOf(Exits(1), Prints("skipped")));
  EXPECT_EQ(read("notes.txt"), "mine\n");
}

TEST_P(StoredFormats, AnUndoCanBeTakenBack) {
  const Json undo = json_lines(read(root() + "/said/runs")).at(0);
  EXPECT_THAT(there({"undo", undo["id"]}), Exits(0));
  EXPECT_FALSE(exists("docs"));
  EXPECT_EQ(read("tool.sh"), "gone\n");
}

using StoredTrust = StoredFormats;
BERM_SUITE(StoredTrust, both_modes());

TEST_P(StoredTrust, StillCountsUntilThePolicyChanges) {
  EXPECT_THAT(run_there("rm -f LICENSE"), Refuses("berm.yaml:3"));
  write("berm.yaml", read("berm.yaml") + "budget: {max_files: 999}\n");
  EXPECT_THAT(run_there("true"), AllOf(Exits(125), Says("berm trust")));
}

}  // namespace
}  // namespace berm::test
