#include <sys/stat.h>

#include "loading.h"
#include "policy/compile/quantity.h"
#include "policy/support/clock.h"

namespace berm::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

using Syntax = Loading;

Words texts(const std::vector<Rule>& rules) {
  Words all;
  for (const Rule& rule : rules) {
    if (!rule.origin.preset) all.push_back(rule.text);
  }
  return all;
}

TEST_F(Syntax, AnUnknownKeyIsPlacedAndCorrected) {
  EXPECT_EQ(error_of("version: 1\nbudget:\n  max_file: 3\n"),
            "policy.yaml:3:3: unknown key \"max_file\" in budget; did you mean \"max_files\"?");
}

TEST_F(Syntax, EachMistakeNamesItsPlaceAndCause) {
  const char* const cases[][3] = {
      {"budgets: {}", "1:1", "did you mean \"budget\""},
      {"budget: {maxFiles: 1}", "1:10", "did you mean \"max_files\""},
      {"max_files: 1", "1:1", "it belongs in budget"},
      {"budget: {max_files:1}", "1:10", "space after the colon"},
      {"watchdog: {breaker: {failure: 1}}", "1:22", "in watchdog.breaker; did you mean \"failures\""},
      {"preset: {agent: true}", "1:1", "unknown key"},
      {"budget: {max_files: many}", "1:21", "a whole number"},
      {"budget: {max_files: -1}", "1:21", "a whole number"},
      {"budget: {max_files: 1.000}", "1:21", "a whole number"},
      {"budget: {max_files: 99999999999999999999}", "1:21", "a whole number"},
      {"budget: {max_files: [1]}", "1:21", "not a list"},
      {"budget:\n  max_files:\nmode: sealed", "2:3", "not nothing"},
      {"budget: {refill: 10}", "1:18", "a duration"},
      {"budget: {refill: 0s}", "1:18", "more than 0"},
      {"budget: 5", "1:9", "key: value"},
      {"network: none", "1:10", "key: value"},
      {"rate: {execs: 0/s}", "1:15", "a rate"},
      {"resources: {memory: 4 gigs}", "1:21", "a size"},
      {"mode: fast", "1:7", "sealed or preload"},
      {"filesystem: {gitignored: scratch}", "1:26", "guarded, uncounted or lenient"},
      {"undo: {enabled: maybe}", "1:17", "true or false"},
      {"mode: sealed\nmode: preload", "2:1", "duplicate key"},
      {"budget: {max_files: 1}\nbudget.max_files: 2", "2:1", "duplicate key"},
      {"version: 2\nfuture: 1", "1:10", "newer berm"},
      {"extends: standrad", "1:10", "did you mean \"standard\""},
      {"extends: ./gone.yaml", "1:10", "No such file"},
      {"extends: policy.yaml", "1:10", "extends itself"},
      {"budget:\n\tmax_files: 1", "2:", "tabs"},
      {"filesystem:\n  temp: [*.tmp]", "2:10", "in quotes"},
      {"filesystem:\n  temp: [a/b]", "2:10", "not a path"},
      {"filesystem:\n  deny:\n    - !x", "3:7", "in quotes"},
      {"filesystem:\n  allow: ~", "2:3", "home directory"},
      {"filesystem:\n  deny: [\u201c.env\u201d]", "2:10", "curly"},
      {"filesystem:\n  deny: [\"\"]", "2:10", "empty entry"},
      {"filesystem:\n  deny: [\"a\\0b\"]", "2:10", "NUL"},
      {"filesystem:\n  deny: [\"*/../x\"]", "2:10", "after a wildcard"},
      {"filesystem:\n  deny: [$PLACE/x]", "2:10", "$PLACE, which is not set"},
      {"filesystem:\n  deny: [\"${PLACE\"]", "2:10", "${NAME}"},
      {"network:\n  only:\n", "2:3", "[] refuses everything"},
      {"network: {only: [\"https://example.org/x\"]}", "1:18", "in network.only"},
      {"commands: {deny: [{match: x, mesage: y}]}", "1:30", "did you mean \"message\""},
      {"commands: {deny: [{message: y}]}", "1:19", "needs a match"},
      {"approval: {ask: [delet]}", "1:18", "did you mean \"delete\""},
      {"approval: {command: [ask]}", "1:12", "absolute path"},
      {"mode: sealed\n---\nmode: preload", "3:1", "second YAML document"},
      {"a: &a [*a]", "1:8", "itself"},
      {"```yaml\nmode: sealed\n```", "1:1", "Markdown fence"},
      {"mode: sealed\nextends:\u00a0strict\nundo: {}", "2:", "non-breaking"},
      {"budget:\n\u00a0\u00a0max_files: 1", "2:1", "non-breaking"},
      {"- a", "1:1", "key: value"},
      {",", "1:1", "comma"},
      {"\xff\xfem", "1:1", "UTF-16"},
  };
  for (const auto& each : cases) {
    EXPECT_THAT(error_of(each[0]),
                AllOf(StartsWith(std::string("policy.yaml:") + each[1]), HasSubstr(each[2])))
        << each[0];
  }
}

TEST_F(Syntax, OrdinarySpellingsLoadAlike) {
  for (const char* yaml : {
           "budget:\n  max_files: 1000\nfilesystem:\n  deny: [keys]\n",
           "\xef\xbb\xbf---\r\nbudget:\r\n  max_files: 1_000\r\nfilesystem:\r\n  deny: keys/\r\n...\r\n",
           "budget:\r  max_files: 1000\rfilesystem:\r  deny: [./keys]\r",
           "version: '1'\nenv:\nbudget: {<<: &b {max_files: '1000'}}\nfilesystem:\n deny:\n - keys/**\n---\n",
           R"({"version": 1.0, "budget": {"max_files": 1000}, "filesystem": {"deny": ["a/../keys"]}})",
           "budget.max_files: 1000 # plenty\nfilesystem.deny: keys",
       }) {
    ASSERT_EQ(error_of(yaml), "") << yaml;
    EXPECT_EQ(loaded.limits.max_files, 1000U) << yaml;
    EXPECT_EQ(class_of("keys/a"), "deny") << yaml;
    EXPECT_THAT(loaded.warnings, IsEmpty()) << yaml;
  }
  EXPECT_EQ(load("# nothing yet\n").limits.max_files, 200U);
}

TEST(Quantities, ReadAsPeopleWriteThemAndPrintBack) {
  const std::tuple<const char*, Unit, uint64_t> cases[] = {
      {"100 MB", Unit::kBytes, 100'000'000},
      {"100MiB", Unit::kBytes, 100 << 20},
      {"1.5gb", Unit::kBytes, 1'500'000'000},
      {"512", Unit::kBytes, 512},
      {"2m", Unit::kNanoseconds, 120 * kSecond},
      {"1h 30min", Unit::kNanoseconds, 5400 * kSecond},
      {"0.5s", Unit::kNanoseconds, kSecond / 2},
      {"2 weeks", Unit::kNanoseconds, kSecond * 14 * 86400},
      {"250 %", Unit::kPercent, 250},
      {"010", Unit::kCount, 10}};
  for (const auto& each : cases) {
    const Unit unit = std::get<1>(each);
    EXPECT_EQ(parse_quantity(std::get<0>(each), unit), std::get<2>(each)) << std::get<0>(each);
    EXPECT_EQ(parse_quantity(format_quantity(std::get<2>(each), unit), unit), std::get<2>(each));
  }
  for (const char* rate : {"60/min", "3/10min", "100/s"})
    EXPECT_EQ(format_rate(parse_rate(rate).value_or(Rate())), rate);
}

TEST_F(Syntax, HugePoliciesAndAliasBombsAreRefused) {
  EXPECT_THAT(error_of(std::string(1 << 20, '#') + "\n"), HasSubstr("too large"));
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 12; ++i) {
    const std::string name = "a" + std::to_string(i);
    bomb.append(name).append(": &").append(name).append(" [");
    for (int j = 0; j < 8; ++j) bomb += "*a" + std::to_string(i - 1) + ",";
    bomb += "]\n";
  }
  EXPECT_THAT(error_of(bomb), HasSubstr("too large"));
  EXPECT_THAT(error_of(std::string(100, '[') + std::string(100, ']')), HasSubstr("nested too deeply"));

  std::string many = "filesystem:\n  deny:\n";
  for (int i = 0; i < 10'000; ++i) many += "  - gone/" + std::to_string(i) + "\n";
  EXPECT_EQ(error_of(many), "");
  EXPECT_THAT(error_of(many + "  - more\n"), HasSubstr("too many rules"));
}

using Layering = Loading;

TEST_F(Layering, ListsAddUpValuesOverrideAndNoneLifts) {
  write(root() + "/team/a.yaml", "extends: b.yaml\nbudget: {max_files: 7, max_deletes: 3}\nenv: {deny: A}");
  write(root() + "/team/b.yaml", "budget: {max_files: 1, max_writes: 9}\nenv: {deny: B}");
  request.settings = {"env.deny=D*", "budget.max_deletes=none"};
  load("extends: [team/a.yaml, team/b.yaml, strict]\nenv: {deny: C}\nwatchdog: none\nbudget: {exempt: none}");
  EXPECT_THAT(texts(loaded.env.deny), ElementsAre("B", "A", "C", "D*"));
  EXPECT_EQ(loaded.limits.max_files, 7U);
  EXPECT_EQ(loaded.origins["budget.max_files"].where(), root() + "/team/a.yaml:2");
  EXPECT_EQ(loaded.limits.max_writes, 9U);
  EXPECT_EQ(loaded.limits.max_deletes, kUnlimited);
  EXPECT_EQ(loaded.limits.max_files_per_command, 5U);
  EXPECT_EQ(loaded.watchdog.breaker_failures, kUnlimited);
  EXPECT_THAT(loaded.budget.exempt, IsEmpty());
}

TEST_F(Layering, StandardIsImpliedOnlyWhenNoWholePresetIsNamed) {
  write(root() + "/team.yaml", "env: {deny: A}");
  load("extends: [read-only, team.yaml]");
  EXPECT_EQ(class_of("a"), "read_only");
  load("extends: [ssh, team.yaml]");
  EXPECT_EQ(class_of("a"), "guarded");
  load("extends: []");
  EXPECT_EQ(class_of("/usr"), "deny");
}

TEST_F(Layering, AnEmptyOnlyClosesAndNoneOpens) {
  request.settings = {"network.only=[::1]:80", "network.only=[a.example, b.example]"};
  EXPECT_THAT(texts(load("extends: read-only").network.only.value_or(std::vector<Rule>())),
              ElementsAre("[::1]:80", "a.example", "b.example"));
  request.settings.emplace_back("network.only=[]");
  EXPECT_THAT(load().network.only, testing::Optional(IsEmpty()));
  request.settings.emplace_back("network.only=none");
  EXPECT_FALSE(load().network.only);
}

TEST_F(Layering, AnEmptyFileGetsAWordOnWhatIsInForce) {
  request.file = root() + "/empty.yaml";
  for (const char* text : {"", "\n \n", "# budget: {max_files: 1}\n", "---\n", "{}"}) {
    write(request.file, text);
    EXPECT_THAT(load().warnings, ElementsAre(request.file + " is empty; the policy in force is standard"))
        << text;
  }
  EXPECT_THAT(load("extends: [strict, empty.yaml]").warnings,
              ElementsAre(HasSubstr("empty.yaml is empty; the policy in force is strict + /")));
}

TEST_F(Layering, BadSettingsAreNamed) {
  request.settings = {"budget.max_file=1"};
  EXPECT_EQ(error_of(), "--set: unknown key \"max_file\" in budget; did you mean \"max_files\"?");
  request.settings = {"budget.max_files"};
  EXPECT_THAT(error_of(), HasSubstr("KEY=VALUE"));
}

TEST_F(Layering, TheUsersFileIsUsedWhenTheWorkspaceHasNone) {
  EXPECT_EQ(load().name, "standard");
  write("~/.config/berm/berm.yaml", "budget: {max_files: 4}");
  EXPECT_EQ(load().limits.max_files, 4U);
}

TEST_F(Layering, AProgramsNameAddsNoOptInPreset) {
  request.program = "/usr/bin/docker";
  EXPECT_THAT(load().network.sockets, IsEmpty());
  EXPECT_EQ(loaded.agent, "");
  EXPECT_THAT(load("extends: docker").warnings, ElementsAre(HasSubstr("leads outside")));
}

TEST_F(Layering, AnExceptionToNothingIsPointedToOnly) {
  EXPECT_THAT(load("network: {allow: example.org}\ncommands: {allow: make}").warnings,
              ElementsAre(HasSubstr("network.only"), HasSubstr("commands.only")));
  EXPECT_THAT(load("network: {allow: example.org, only: []}\ncommands: {allow: git clean -f}").warnings,
              IsEmpty());
}

class Trust : public Loading {
 protected:
  void trust() {
    PolicyRequest accepting = request;
    accepting.if_untrusted = IfUntrusted::kTrust;
    load_policy(accepting);
  }
};

TEST_F(Trust, CoversTheContentOfEveryFile) {
  write("berm.yaml", "extends: more.yaml");
  write("more.yaml", "budget: {max_files: 4}");
  EXPECT_THAT(error_of(), AllOf(HasSubstr("not trusted yet"), HasSubstr("berm trust")));
  trust();
  EXPECT_EQ(load().limits.max_files, 4U);
  EXPECT_EQ(class_of("berm.yaml"), "guarded");
  write("extra.yaml", "budget: {max_files: 5}");
  request.settings = {"extends=" + path("extra.yaml")};
  EXPECT_EQ(load().limits.max_files, 5U);
  EXPECT_EQ(class_of("extra.yaml"), "read_only");
  write("more.yaml", "budget: {max_files: 400}");
  EXPECT_THAT(error_of(), HasSubstr("has changed"));
  remove("berm.yaml");
  EXPECT_THAT(load().warnings, ElementsAre(HasSubstr("is gone")));
}

TEST_F(Trust, HoldsForWorktreesButNotForClonesOrPretenders) {
  write("berm.yaml", "budget: {max_files: 4}");
  trust();
  commit_workspace();
  shell("git worktree add -q ../linked; git clone -q . ../clone; cp -r ../linked ../pretender");
  EXPECT_EQ(error_of(), "");
  request.workspace = root() + "/linked";
  EXPECT_EQ(error_of(), "");
  for (const char* other : {"/clone", "/pretender"}) {
    request.workspace = root() + other;
    EXPECT_THAT(error_of(), HasSubstr("not trusted")) << other;
  }
}

TEST_F(Trust, EndsWhenAGrantedNameBecomesASymlink) {
  write("berm.yaml", "filesystem: {scratch: out}");
  trust();
  make_directory("out");
  EXPECT_EQ(error_of(), "");
  remove("out");
  make_symlink(home(), "out");
  EXPECT_THAT(error_of(), HasSubstr("has changed"));
}

TEST_F(Trust, AFifoIsNotWaitedOn) {
  ASSERT_EQ(mkfifo(path("berm.yaml").c_str(), 0600), 0);
  EXPECT_THAT(error_of(), HasSubstr("not a regular file"));
}

}  // namespace
}  // namespace berm::test
