#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "launcher/guards/commands/git_effects.h"
#include "launcher/guards/commands/git_keys.h"
#include "policy/commands/command_rules.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Kind = CommandVerdict::Kind;
using Words = std::vector<std::string>;

// "~" stands for a space inside one argument.
Words words_of(const std::string& line) {
  Words words = split(line, ' ');
  for (std::string& word : words) std::replace(word.begin(), word.end(), '~', ' ');
  return words;
}

Rule rule(const std::string& text, int layer = 1, bool preset = false) {
  return {.text = text, .origin = {.layer = layer, .preset = preset}};
}

Kind judged(const Policy& policy, const std::string& line, const std::string& real_path = "") {
  const Words argv = words_of(line);
  return CommandJudge(policy).judge({argv[0], real_path, argv}).kind;
}

void expect_matches(const std::string& text, const Words& matching, const Words& others) {
  Policy policy;
  policy.commands.deny = {rule(text)};
  for (const std::string& line : matching)
    EXPECT_EQ(judged(policy, line), Kind::kDeny) << text << " / " << line;
  for (const std::string& line : others)
    EXPECT_EQ(judged(policy, line), Kind::kAllow) << text << " / " << line;
}

TEST(CommandRules, SpellingDoesNotHideAGitCommand) {
  expect_matches(
      "git reset --hard",
      {"git reset --hard", "git -C dir reset --hard", "git reset HEAD^ --hard", "git reset -q --har",
       "/usr/bin/git -c a=b reset --hard", "git --git-dir x --no-pager reset --h", "git-reset --hard",
       "/lib64/ld-linux-x86-64.so.2 --library-path /x /usr/bin/git reset --hard"},
      {"git commit -m reset~--hard", "git commit -m reset --hard", "git reset --soft", "git reset -- --hard",
       "git -C reset log --hard", "echo git reset --hard", "git log --grep reset --hard", "git",
       "git --help reset --hard", "git reset --pathspec-from-file --hard", "gitk reset --hard"});
}

TEST(CommandRules, APushIsForcedInManyWays) {
  expect_matches(
      "git push --force",
      {"git push -f", "git push -uf origin x", "git push origin +main", "git push --mirror",
       "git push origin -- +a:b", "git -c remote.origin.push=+main push", "git -c remote.o.Mirror push"},
      {"git push", "git push -o -f", "git push -of", "git push --follow-tags", "git push origin a+b",
       "git push --force-with-lease", "git fetch --force"});
  expect_matches("git push --delete",
                 {"git push -d origin x", "git push origin :x", "git push --prune", "git push --del o x"},
                 {"git push origin a:b", "git push origin :", "git push --dry-run"});
}

TEST(CommandRules, SettingsInTheEnvironmentForceAPush) {
  Policy policy;
  policy.commands.deny = {rule("git push -f")};
  const auto kind = [&](const std::string& line, const Words& environment) {
    const Variables variables(environment);
    return CommandJudge(policy).judge({"git", "", words_of(line), &variables}).kind;
  };
  EXPECT_EQ(kind("git push", {"GIT_CONFIG_KEY_0=remote.o.push", "GIT_CONFIG_VALUE_0=+a"}), Kind::kDeny);
  EXPECT_EQ(kind("git push", {"GIT_CONFIG_KEY_0=remote.o.push", "GIT_CONFIG_VALUE_0=a"}), Kind::kAllow);
  EXPECT_EQ(kind("git push", {"GIT_CONFIG_PARAMETERS='a.b'='c' 'remote.o.mirror'='true'"}), Kind::kDeny);
  EXPECT_EQ(kind("git --config-env remote.o.push=V push", {"V=+a"}), Kind::kDeny);
}

TEST(CommandRules, OptionsMatchInAnyForm) {
  expect_matches("git clean -f",
                 {"git clean -xdf", "git clean --force", "git clean -d", "git clean -n --no-dry-run"},
                 {"git clean -n", "git clean --dry -d"});
  expect_matches("git branch -D", {"git branch -d -f x", "git branch --delete --force x", "git branch -D x"},
                 {"git branch -d x"});
  expect_matches("rm -rf", {"rm -fr x", "rm x -R -f", "rm --rec --force x", "busybox rm -rf x"},
                 {"rm -r x", "rm -- -rf", "busybox ls -rf"});
  expect_matches("find -delete", {"find . -name x -delete"},
                 {"find . -depth -ls -empty", "find . -name -delete"});
  expect_matches("kubectl delete -n prod", {"kubectl --namespace=prod delete x", "kubectl delete x -nprod"},
                 {"kubectl delete -n dev prod"});
  expect_matches("tool --env prod", {"tool --env=prod", "tool run --env prod"}, {"tool --env dev"});
  expect_matches("tool -x", {"tool -vx"}, {"tool -I/usr/x", "tool -m~x"});
}

TEST(CommandRules, TheFirstOperandIsTheSubcommand) {
  expect_matches("kubectl delete", {"kubectl -n x delete pod", "kubectl --unknown y delete pod"},
                 {"kubectl get delete", "kubectl -n delete get pod"});
  expect_matches("terraform destroy", {"terraform -chdir=x destroy -auto-approve"},
                 {"terraform plan -destroy"});
  expect_matches("rm /etc", {"rm a /etc/"}, {"rm /etc/x"});
  expect_matches("git push origin release/*",
                 {"git push -u origin dev release/1", "git push origin +release/1"}, {"git push origin dev"});
}

TEST(CommandRules, AnInterpreterDoesNotHideItsScript) {
  expect_matches("npm publish", {"node /usr/bin/npm publish", "node --no-warnings lib/npm-cli.js pub"},
                 {"npm run publish", "npm install publish", "node -e npm publish", "node x.js npm publish"});
  expect_matches("twine upload",
                 {"python3.11 -m twine upload x", "python -Im twine upload", "python -mtwine upload"},
                 {"python -c twine upload", "python -m twine check"});
}

TEST(CommandRules, ALinkGoesByBothNames) {
  Policy policy;
  policy.commands.deny = {rule("git reset --hard"), rule("rm"), rule("python*")};
  policy.commands.allow = {rule("ls", 2), rule("python3", 2)};
  EXPECT_EQ(judged(policy, "/w/g reset --hard", "/usr/bin/git"), Kind::kDeny);
  EXPECT_EQ(judged(policy, "/w/ls x", "/w/rm"), Kind::kDeny);
  EXPECT_EQ(judged(policy, "/w/python3", "/w/python3.11"), Kind::kAllow);
}

TEST(CommandRules, LayerThenDetailThenStrictnessDecides) {
  Policy policy;
  policy.commands.deny = {rule("git push"), rule("git gc"), rule("make clean")};
  policy.commands.ask = {rule("git gc"), rule("make", 2)};
  policy.commands.allow = {rule("git push origin"), rule("git gc")};
  EXPECT_EQ(judged(policy, "git push origin"), Kind::kAllow);
  EXPECT_EQ(judged(policy, "git push other origin"), Kind::kDeny);
  EXPECT_EQ(judged(policy, "git gc"), Kind::kDeny);
  EXPECT_EQ(judged(policy, "make clean"), Kind::kAsk);
}

TEST(CommandRules, AnExceptionForOneFileIsNotForOthers) {
  Policy policy;
  policy.commands.deny = {rule("rm -r")};
  policy.commands.allow = {rule("rm -r build/*")};
  EXPECT_EQ(judged(policy, "rm -rf ./build/a build/b"), Kind::kAllow);
  EXPECT_EQ(judged(policy, "rm -r build/a src"), Kind::kDeny);
  EXPECT_EQ(judged(policy, "rm -r build/../src"), Kind::kDeny);
}

TEST(CommandRules, OnlyRefusesTheRestAndLiftsNothing) {
  Policy policy;
  policy.commands.only = {{rule("git", 2), rule("npm test", 2)}};
  policy.commands.deny = {rule("git reset --hard")};
  policy.commands.ask = {rule("curl", 2)};
  policy.commands.allow = {rule("ls", 2), rule("cat", 1)};
  for (const char* line : {"git status", "ls", "npm test", "node /usr/bin/npm test"}) {
    EXPECT_EQ(judged(policy, line), Kind::kAllow) << line;
  }
  for (const char* line :
       {"git reset --hard", "curl", "cat", "npm ci", "node --import=x /usr/bin/npm test"}) {
    EXPECT_EQ(judged(policy, line), Kind::kDeny) << line;
  }
}

TEST(CommandRules, ShellsCanBeRefused) {
  Policy policy;
  policy.commands.shell = false;
  for (const char* line : {"sh -c x", "zsh", "busybox ash"})
    EXPECT_EQ(judged(policy, line), Kind::kDeny) << line;
  for (const char* line : {"ssh", "busybox ls", "shred"})
    EXPECT_EQ(judged(policy, line), Kind::kAllow) << line;
}

TEST(CommandRules, OnlyAPresetLetsADryRunPass) {
  Policy policy;
  policy.commands.ask = {rule("git push -f", 0, true), rule("npm publish", 0, true),
                         rule("kubectl delete", 0, true), rule("cargo publish")};
  for (const char* line :
       {"git push -fn", "npm publish --dry-run", "kubectl delete x --dry-run=client", "git push -f -h"}) {
    EXPECT_EQ(judged(policy, line), Kind::kAllow) << line;
  }
  for (const char* line :
       {"git push -fn --no-dry-run", "npm publish --dry-run=false", "npm publish --dry-run false",
        "kubectl delete x --dry-run=none", "cargo +nightly publish --dry-run"}) {
    EXPECT_EQ(judged(policy, line), Kind::kAsk) << line;
  }
}

TEST(CommandRules, ArgumentsThatWereCutOffMayHoldAnything) {
  Policy policy;
  policy.commands.deny = {rule("git reset --hard")};
  const auto kind = [&](const std::string& line) {
    return CommandJudge(policy).judge({"git", "", words_of(line), {}, false}).kind;
  };
  EXPECT_EQ(kind("git reset a b"), Kind::kDeny);
  EXPECT_EQ(kind("git -c a=b -c"), Kind::kDeny);
  EXPECT_EQ(kind("git add a b"), Kind::kAllow);
}

TEST(CommandRules, OddArgumentsNeverHideALeadingMatch) {
  Policy policy;
  policy.commands.deny = {rule("git reset --hard"), rule("rm -r"), rule("* --wipe")};
  const Words odd = {"",  "-", "--", "-=",   "--=", "-c", "-C", "--no-",
                     "+", ":", "-m", "\xff", "x",   "-e", "---"};
  const Words programs = {"git", "git-", "rm", "node", "busybox", "sh", "ld.so", "python", ".js"};
  const CommandJudge judge(policy);
  std::mt19937 random(6);
  for (int round = 0; round < 3000; ++round) {
    Words tail(random() % 5);
    for (std::string& word : tail) word = odd[random() % odd.size()];
    ASSERT_EQ(judge.judge({programs[random() % programs.size()], "", tail}).kind, Kind::kAllow)
        << shell_words(tail);
    tail.insert(tail.begin(), {"git", "reset", "--hard"});
    ASSERT_EQ(judge.judge({"git", "", tail}).kind, Kind::kDeny) << shell_words(tail);
  }
}

TEST(CommandRules, BadTextIsExplained) {
  for (const char* text : {"", "  ", "curl | sh", "a 'b", "--force", "./run.sh", "git -C x reset"}) {
    EXPECT_NE(command_rule_problem(text), "") << text;
  }
  for (const char* text : {"git", "psql -c 'a; b'", "/usr/bin/*"})
    EXPECT_EQ(command_rule_problem(text), "") << text;
}

TEST(CommandRules, AnAllowMayExceptNothing) {
  Policy::Commands commands;
  commands.ask = {rule("git clean -f", 0)};
  EXPECT_TRUE(command_allow_excepts(commands, rule("git clean -fd")));
  EXPECT_FALSE(command_allow_excepts(commands, rule("git status")));
  EXPECT_FALSE(command_allow_excepts(commands, rule("make")));
  commands.only.emplace();
  EXPECT_TRUE(command_allow_excepts(commands, rule("make")));
}

TEST(GitEffects, RewritesAreToldFromTheRest) {
  const auto rewrites = [](const std::string& line) {
    const Words argv = words_of(line);
    return rewrites_history(parse_git_command("git", argv).value());
  };
  for (const char* line : {"git commit --amen", "git rebase main", "git branch -D x", "git stash drop"}) {
    EXPECT_TRUE(rewrites(line)) << line;
  }
  for (const char* line : {"git commit -m --amend", "git rebase --abort", "git branch -d x",
                           "git stash -m drop", "git checkout -f"}) {
    EXPECT_FALSE(rewrites(line)) << line;
  }
}

TEST(GitKeys, OnlyHarmlessKeysMayDiffer) {
  const std::vector<GitConfigEntry> before = {{"core.pager", "less"}, {"core.pager", "cat"}};
  const auto adding = [&](const std::string& key, const std::string& value) {
    std::vector<GitConfigEntry> after = before;
    after.insert(after.begin() + 1, {key, value});
    return harmful_difference(before, after, false).value_or("");
  };
  EXPECT_EQ(adding("remote.o.url", "ssh://[::1]/x"), "");
  EXPECT_EQ(adding("branch.a.b.merge", "refs/heads/a"), "");
  const std::vector<GitConfigEntry> harmful = {
      {"core.fsmonitor", "x"},      {"remote.o.url", "ext::sh"},  {"remote.o.push", "+a"},
      {"remote.o.mirror", "true"},  {"include.path", "x"},        {"alias.url", "x"},
      {"submodule.a.update", "!x"}, {"remote.o.uploadpack", "x"}, {"core.worktree", "/"}};
  for (const GitConfigEntry& entry : harmful) EXPECT_EQ(adding(entry.key, entry.value), entry.key);
  EXPECT_EQ(harmful_difference(before, {before[1], before[0]}, false), "core.pager");
  EXPECT_EQ(harmful_difference(before, {before[0]}, false), "core.pager");
}

}  // namespace
}  // namespace berm
