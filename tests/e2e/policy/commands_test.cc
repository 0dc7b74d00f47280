#include "tests/harness/end_to_end.h"

namespace berm::test {
namespace {

class PolicyCommands : public testing::Test, public Sandbox {
 protected:
  Result explain(const Words& words) const { return berm(Words{"policy", "explain"} + words); }
};

TEST_F(PolicyCommands, CheckPassesAGoodPolicyAndPlacesAMistake) {
  write("good.yaml", "budget:\n  max_files: 3\n");
  write("bad.yaml", "budget:\n  max_file: 3\n");
  EXPECT_THAT(berm({"policy", "check", "-p", "good.yaml"}), AllOf(Exits(0), Prints("good.yaml: ok")));
  EXPECT_THAT(berm({"policy", "check", "-p", "good.yaml", "--json"}), Prints(R"("status":"ok")"));
  EXPECT_THAT(berm({"policy", "check", "-p", "bad.yaml"}),
              AllOf(Exits(125), Says("bad.yaml:2:3: unknown key")));
  EXPECT_THAT(berm({"policy", "check", "-C", "gone"}), AllOf(Exits(125), Says("No such file")));
  EXPECT_THAT(plain_shell("cat bad.yaml | berm policy check -p /dev/stdin"),
              AllOf(Exits(125), Says(":2:3:")));
}

TEST_F(PolicyCommands, ShowGivesEachValuesOrigin) {
  write("p.yaml", "filesystem:\n  deny: [\"new\\nline\\e[2J\"]\n");
  const Words show = {"policy", "show", "-p", "p.yaml", "--set", "budget.max_deletes=3"};
  EXPECT_THAT(berm(show).lines(),
              AllOf(Contains(testing::MatchesRegex(R"( *- "new\\nline\\x1b\[2J" *# p.yaml:2)")),
                    Contains(testing::MatchesRegex(" *max_deletes: 3 *# --set")),
                    Contains(testing::MatchesRegex(" *max_files: 200 *# preset standard:[0-9]+"))));
  EXPECT_THAT(berm(show + Words{"--json"}), Prints(R"("budget.max_deletes":{"value":3,"origin":"--set"})"));
}

TEST_F(PolicyCommands, ExplainGivesVerdictRuleOriginAndStrength) {
  write("p.yaml", "filesystem:\n  deny: [keys]\nnetwork:\n  only: [example.org]\n");
  EXPECT_THAT(
      explain({"-p", "p.yaml", "read", "keys/a"}),
      AllOf(Exits(1), Prints("denied"), Prints("filesystem.deny"), Prints("p.yaml:2"), Prints("checked")));
  EXPECT_THAT(explain({"write", "a", "--mode", "preload", "b", "--json"}).lines(),
              AllOf(SizeIs(2), Each(AllOf(HasSubstr(R"("verdict":"allowed")"), HasSubstr("advisory")))));
  EXPECT_THAT(explain({"write", "a", "~/.bashrc"}), AllOf(Exits(1), Prints("sealed")));
  EXPECT_THAT(explain({"-p", "p.yaml", "connect", "example.org:443"}), AllOf(Exits(0), Prints("p.yaml:4")));
  EXPECT_THAT(explain({"-p", "p.yaml", "connect", "example.net:443"}),
              AllOf(Exits(1), Prints("network.only")));
  EXPECT_THAT(explain({"exec", "git", "-C", "x", "reset", "--hard"}),
              AllOf(Exits(1), Prints("commands.deny")));
  EXPECT_THAT(explain({"exec", "git commit -m 'reset --hard'"}), Exits(0));
  EXPECT_THAT(explain({"-p", "privileged", "exec", "git reset --hard"}), AllOf(Exits(1), Prints("held")));
  EXPECT_THAT(explain({"--set", "approval.ask=delete", "delete", "p.yaml"}), AllOf(Exits(1), Prints("held")));
  EXPECT_THAT(explain({"--set", "approval.ask=delete", "write", "p.yaml"}), Exits(0));
  EXPECT_THAT(explain({"wirte", "a"}), AllOf(Exits(125), Says("did you mean \"write\"")));
  EXPECT_THAT(list(), ElementsAre("p.yaml"));
}

TEST_F(PolicyCommands, AnUntrustedPolicyCanBeReadButNotUsed) {
  EXPECT_THAT(berm({"trust"}), AllOf(Exits(125), Says("berm init")));
  write("berm.yaml", "filesystem: {scratch: \"~\"}");
  EXPECT_THAT(berm({"policy", "show"}), AllOf(Exits(0), Says("not trusted")));
  EXPECT_THAT(explain({"write", "~/a"}), AllOf(Exits(125), Says("berm trust")));
  EXPECT_THAT(berm({"trust"}), Exits(0));
  EXPECT_EQ(mode_of(state()), 0700U);
  EXPECT_THAT(explain({"write", "~/a"}), Exits(0));
  EXPECT_THAT(berm({"trust", "--forget"}), Exits(0));
  EXPECT_THAT(explain({"write", "~/a"}), Exits(125));
}

TEST_F(PolicyCommands, InitFitsTheWorkspaceAndTrustsWhatItWrote) {
  for (const char* name :
       {"Cargo.toml", "web/package.json", "web/dist/tracked.js", "tests/fixture.pem", ".env.example"})
    write(name);
  commit_workspace();
  for (const char* name : {"web/.env", "keys/a\"b: [c].pem", "web/.next/x"}) write(name);
  EXPECT_THAT(berm({"init"}), AllOf(Exits(0), Prints("berm hook"), Prints("AGENTS.md")));
  EXPECT_EQ(berm({"policy", "check"}).err, "");
  EXPECT_THAT(read("berm.yaml"), AllOf(HasSubstr("JavaScript, Rust"), HasSubstr("# - tests/fixture.pem")));
  for (const char* name : {"web/.env", "keys/a\"b: [c].pem"}) EXPECT_THAT(explain({"read", name}), Exits(1));
  EXPECT_THAT(explain({"read", ".env.example", "tests/fixture.pem"}), Exits(0));
  EXPECT_THAT(explain({"write", "target/a"}), Prints("(scratch)"));
  EXPECT_THAT(explain({"write", "web/.next/a"}), Prints("(uncounted)"));
  EXPECT_THAT(explain({"write", "web/dist/a"}), Prints("(guarded)"));
}

TEST_F(PolicyCommands, InitReplacesNothingUnasked) {
  write("berm.yaml", "# mine\n");
  EXPECT_THAT(berm({"init"}), AllOf(Exits(125), Says("--force")));
  EXPECT_EQ(read("berm.yaml"), "# mine\n");
  EXPECT_THAT(berm({"init", "--force"}), Exits(0));
  EXPECT_THAT(explain({"write", "a"}), Exits(0));
}

}  // namespace
}  // namespace berm::test
