#include "launcher/guards/watchdog/watchdog.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>

#include "policy/support/clock.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr uint64_t kMinute = 60 * kSecond;
constexpr const char* kOk = "ok";

struct Someone : Caller {
  bool gave_up() override { return false; }
};

std::string short_name(RuleKey rule) { return split(name_for(rule), '.').back(); }

// Plays the Gate, a file system and a clock. Each step answers "ok", or the key that refused it, with a "?"
// if it was put to a person.
class Loops : public testing::Test {
 protected:
  Watchdog& dog() {
    if (!watchdog_) {
      watchdog_.emplace(limits_, true,
                        Watchdog::Senses{[this] { return now_; },
                                         [this](const Target& file) {
                                           return std::hash<std::string>()(files_[std::string(file.path)]);
                                         },
                                         [this](const Caller&) { return as_git_; },
                                         [](std::string_view path) { return path.ends_with(".tmp"); }});
    }
    return *watchdog_;
  }

  // Empty if the step goes ahead unasked.
  std::string answer(const std::optional<Refusal>& refusal) {
    if (!refusal) return "";
    EXPECT_EQ(refusal->error, EDQUOT);
    message_ = refusal->reason + " " + refusal->advice;
    dog().answered(refusal->rule, command_ ? command_->number : 0, refusal->ask && approves_);
    return short_name(refusal->rule) + (refusal->ask ? "?" : "");
  }
  bool goes_ahead(const std::string& answer) const {
    return answer.empty() || (answer.back() == '?' && approves_);
  }

  Target target(const std::string& path) const {
    const FileKind kind = files_.contains(path) ? FileKind::kFile : FileKind::kAbsent;
    return {path, path.ends_with("dir") ? FileKind::kDirectory : kind, {.path_class = PathClass::kGuarded}};
  }

  std::string change(Op op, const std::string& path, const std::string& other = "", uint64_t length = 0) {
    Action action{.op = op, .target = target(path), .length = length};
    if (has_destination(op)) action.destination = target(other);
    if (command_) action.command = command_->number;
    std::string result = answer(dog().review(action, Someone(), command_ ? &*command_ : nullptr));
    if (!goes_ahead(result)) return result;
    if (op == Op::kRename) files_[other] = files_[path];
    if (op == Op::kRename || op == Op::kDelete) files_.erase(path);
    if (op == Op::kCreate || op == Op::kWrite) files_[path] = other;
    dog().changed(action, 0, as_git_);
    return result.empty() ? kOk : result;
  }

  std::string edit(const std::string& path, const std::string& content) {
    return change(files_.contains(path) ? Op::kWrite : Op::kCreate, path, content);
  }

  // As an editor does it.
  std::string save(const std::string& path, const std::string& content) {
    const std::string temp = path + std::to_string(++saves_) + ".tmp";
    if (std::string made = edit(temp, content); made != kOk) return made;
    std::string result = change(Op::kRename, temp, path);
    if (files_.contains(temp)) change(Op::kDelete, temp);
    return result;
  }

  std::string launch(const std::vector<std::string>& argv) {
    return answer(dog().review({&*command_, argv[0], argv, argv[0] == "berm"}));
  }

  // `sh -c SCRIPT`, where the script is one program.
  std::string begin(const std::string& script) {
    command_ = Command{++commands_, {"sh", "-c", script}, "/w"};
    std::string result = launch(command_->argv);
    if (result.empty()) result = launch(split(script, ' '));
    return result;
  }
  void end(std::optional<int> exit_code) {
    dog().ended({.command = *command_, .exit_code = exit_code});
    command_.reset();
  }
  std::string run(const std::string& script, std::optional<int> exit_code = 0) {
    const std::string result = begin(script);
    end(goes_ahead(result) ? exit_code : 126);
    return result.empty() ? kOk : result;
  }

  std::vector<std::string> trips() {
    std::vector<std::string> keys;
    for (const Trip& trip : dog().take_trips()) keys.push_back(short_name(trip.rule));
    return keys;
  }

  Policy::Watchdog limits_;
  uint64_t now_ = kMinute;
  std::map<std::string, std::string> files_{{"/w/f", "A"}, {"/w/g", "A"}};
  bool as_git_ = false;
  bool approves_ = false;
  std::string message_;
  std::optional<Command> command_;

 private:
  std::optional<Watchdog> watchdog_;
  uint64_t commands_ = 0;
  int saves_ = 0;
};

TEST_F(Loops, RevertsBlockTheFileForTheCooldown) {
  limits_.reverts = 2;
  for (const char* content : {"B", "A", "B"}) EXPECT_EQ(edit("/w/f", content), kOk);
  EXPECT_EQ(edit("/w/f", "C"), "reverts");
  EXPECT_THAT(message_, HasSubstr("earlier content 2 times. It can be edited again in 5 minutes"));
  EXPECT_EQ(edit("/w/g", "C"), kOk);
  now_ += 5 * kMinute - 1;
  EXPECT_EQ(save("/w/f", "C"), "reverts");
  EXPECT_EQ(change(Op::kDelete, "/w/f"), "reverts");
  EXPECT_EQ(change(Op::kRename, "/w/f", "/w/f~"), "reverts");
  EXPECT_THAT(trips(), ElementsAre("reverts"));
  now_ += 1;
  EXPECT_EQ(edit("/w/f", "C"), kOk);
}

TEST_F(Loops, NewContentAndUnchangedSavesAreNoReverts) {
  limits_.reverts = 1;
  for (const char* content : {"A", "B", "B", "B", "C", "D", "E"}) EXPECT_EQ(save("/w/f", content), kOk);
}

TEST_F(Loops, RevertsFollowSavesAndRenames) {
  limits_.reverts = 2;
  EXPECT_EQ(save("/w/f", "B"), kOk);
  EXPECT_EQ(change(Op::kRename, "/w/f", "/w/dir/h"), kOk);
  EXPECT_EQ(change(Op::kRename, "/w/dir/h", "/w/dir/h~"), kOk);
  EXPECT_EQ(edit("/w/dir/h", "A"), kOk);
  EXPECT_EQ(change(Op::kRename, "/w/dir", "/w/newdir"), kOk);
  files_["/w/newdir/h"] = "A";
  EXPECT_EQ(save("/w/newdir/h", "B"), kOk);
  EXPECT_EQ(save("/w/newdir/h", "A"), "reverts");
  EXPECT_EQ(edit("/w/f", "A"), kOk) << "a new file under the old name";
}

TEST_F(Loops, GitThrowingAnEditAwayIsARevertButStashAndPopIsNot) {
  limits_.reverts = 1;
  const auto git_writes = [this](const char* content) {
    as_git_ = true;
    EXPECT_EQ(change(Op::kDelete, "/w/f"), kOk);
    EXPECT_EQ(edit("/w/f", content), kOk);
    as_git_ = false;
  };
  EXPECT_EQ(edit("/w/f", "B"), kOk);
  git_writes("A");
  git_writes("B");
  EXPECT_EQ(edit("/w/f", "C"), kOk);
  git_writes("A");
  EXPECT_EQ(edit("/w/f", "D"), "reverts");
  git_writes("E");
}

TEST_F(Loops, RevertsAreForgottenAfterACommitOrAWhile) {
  limits_.reverts = 2;
  for (int round = 0; round < 6; ++round) {
    EXPECT_EQ(edit("/w/f", "debug" + std::to_string(round)), kOk);
    EXPECT_EQ(edit("/w/f", "A"), kOk);
    if (round < 3) run("git commit -am x");
    if (round >= 3) now_ += 31 * kMinute;
  }
}

TEST_F(Loops, AProgramsWorkingFileIsNotALoop) {
  limits_.reverts = 10;
  for (int i = 0; i < 100; ++i, now_ += kSecond) EXPECT_EQ(edit("/w/f", i % 2 == 0 ? "busy" : "idle"), kOk);
  for (int i = 0; i < 11; ++i, now_ += 5 * kSecond) EXPECT_EQ(edit("/w/g", i % 2 == 0 ? "B" : "A"), kOk);
  EXPECT_EQ(edit("/w/g", "A"), "reverts");
}

TEST_F(Loops, EditsAreCountedInASlidingWindow) {
  limits_.edits_per_file = {3, 10 * kMinute};
  for (int i = 0; i < 8; ++i, now_ += 4 * kMinute) EXPECT_EQ(save("/w/f", std::to_string(i)), kOk);
  EXPECT_EQ(save("/w/f", "x"), kOk);
  EXPECT_EQ(change(Op::kRename, "/w/f", "/w/h"), kOk);
  EXPECT_EQ(edit("/w/h", "y"), "edits_per_file");
  now_ += 5 * kMinute;
  EXPECT_EQ(edit("/w/h", "y"), kOk);
}

TEST_F(Loops, OneSaveOrOneCommandIsOneEdit) {
  limits_.edits_per_file = {2, 10 * kMinute};
  EXPECT_EQ(edit("/w/f", "B"), kOk);
  EXPECT_EQ(change(Op::kWrite, "/w/f", "B", 1), kOk);
  begin("generate");
  for (int i = 0; i < 5; ++i) EXPECT_EQ(edit("/w/f", std::to_string(i)), kOk);
  end(0);
  EXPECT_EQ(edit("/w/f", "C"), "edits_per_file");
  for (int i = 0; i < 5; ++i) {
    EXPECT_EQ(edit("/w/lock", ""), kOk);
    EXPECT_EQ(change(Op::kDelete, "/w/lock"), kOk);
  }
}

TEST_F(Loops, ARepeatedFailureIsRefusedUntilSomethingChanges) {
  limits_.repeated_failures = 3;
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(begin("make"), "");
    edit("/w/make.log", std::to_string(i));
    end(2);
    EXPECT_EQ(run("ls"), kOk);
  }
  EXPECT_EQ(run("make", 2), "repeated_failures");
  EXPECT_THAT(message_, HasSubstr("`make` failed 3 times with exit code 2"));
  EXPECT_EQ(run("make", 2), "repeated_failures");
  EXPECT_EQ(run("make -k", 2), kOk);
  EXPECT_THAT(trips(), ElementsAre("repeated_failures"));
  now_ += 5 * kMinute;
  EXPECT_EQ(run("make", 2), kOk);
  EXPECT_EQ(run("make", 2), "repeated_failures");
  change(Op::kMetadata, "/w/f");
  EXPECT_EQ(run("make", 2), kOk);
}

TEST_F(Loops, OtherResultsAreNoRepeatedFailure) {
  limits_.repeated_failures = 2;
  for (const std::optional<int> code : std::vector<std::optional<int>>{1, 2, 1, 0, 1, 0, {}, {}, {}}) {
    EXPECT_EQ(run("make", code), kOk);
  }
}

TEST_F(Loops, FlipsBlockTheFilesEditedBetweenUntilAnotherChanges) {
  limits_.test_flips = 2;
  edit("/w/g", "before");
  run("pytest");
  for (int i = 0; i < 4; ++i) {
    EXPECT_EQ(save("/w/f", std::to_string(i)), kOk);
    begin("pytest");
    edit("/w/report.xml", std::to_string(i));
    end(i % 2 == 0 ? 1 : 0);
  }
  EXPECT_THAT(trips(), ElementsAre("test_flips"));
  EXPECT_EQ(save("/w/f", "x"), "test_flips");
  EXPECT_THAT(message_, HasSubstr("`pytest` went from passing to failing and back 2 times, with 1 file"));
  begin("pytest");
  EXPECT_EQ(edit("/w/report.xml", ""), kOk);
  end(0);
  EXPECT_EQ(change(Op::kRename, "/w/f", "/w/h"), kOk);
  EXPECT_EQ(edit("/w/h", "x"), "test_flips");
  EXPECT_EQ(save("/w/g", "x"), kOk);
  EXPECT_EQ(edit("/w/h", "x"), kOk);
}

TEST_F(Loops, ANewFileLiftsTheBlockOfFlips) {
  limits_.test_flips = 1;
  run("pytest");
  edit("/w/f", "B");
  run("pytest", 1);
  run("pytest");
  EXPECT_EQ(edit("/w/f", "C"), "test_flips");
  EXPECT_EQ(edit("/w/new", "C"), kOk);
  EXPECT_EQ(edit("/w/f", "C"), kOk);
}

TEST_F(Loops, GitAsksAfterAReversal) {
  limits_.git_reverts = 1;
  approves_ = true;
  const std::vector<std::pair<std::string, std::string>> reversals{{"commit -m x", "reset --soft HEAD~1"},
                                                                   {"commit -m x", "-C . revert HEAD"},
                                                                   {"merge topic", "merge --abort"},
                                                                   {"stash", "stash pop"},
                                                                   {"add f", "restore --staged f"},
                                                                   {"add f", "reset HEAD f"},
                                                                   {"checkout -b topic", "checkout -"},
                                                                   {"branch topic", "branch -D topic"},
                                                                   {"tag v1", "tag -d v1"}};
  for (const auto& [first, second] : reversals) {
    EXPECT_EQ(run("git " + first), kOk) << first;
    run("ls");
    EXPECT_EQ(run("git " + second), kOk) << second;
    EXPECT_EQ(run("ls"), kOk);
    EXPECT_EQ(run("git status"), "git_reverts?") << second;
    EXPECT_THAT(message_, HasSubstr("`git " + first + "` was reversed by"));
    EXPECT_EQ(run("git status"), kOk);
  }
}

TEST_F(Loops, LateOrUnrelatedGitCommandsAreNoReversal) {
  limits_.git_reverts = 1;
  for (const char* script :
       {"git commit -m x", "ls", "ls", "git reset HEAD~1", "git commit -m x", "git reset f", "git stash list",
        "git stash pop", "git branch a", "git branch -d b", "git switch a", "git switch b", "git switch c",
        "git status"}) {
    EXPECT_EQ(run(script), kOk) << script;
  }
  run("git switch b");
  EXPECT_EQ(run("git log"), "git_reverts?");
  EXPECT_EQ(run("git log"), "git_reverts?") << "nobody approved";
  now_ += 5 * kMinute;
  EXPECT_EQ(run("git log"), kOk);
}

TEST_F(Loops, ASequenceThatKeepsRecurringIsHeld) {
  limits_.repeated_sequences = 3;
  for (int i = 0; i < 4; ++i) {
    for (const char* script : {"make", "ls", "cat log"}) EXPECT_EQ(run(script), kOk);
  }
  EXPECT_EQ(run("make"), "repeated_sequences?");
  EXPECT_THAT(message_, HasSubstr("the same 3 commands, from `make` on, have run 4 times in a row"));
  approves_ = true;
  EXPECT_EQ(run("make"), "repeated_sequences?");
  EXPECT_EQ(run("ls"), kOk);
  EXPECT_THAT(trips(), ElementsAre("repeated_sequences"));
}

TEST_F(Loops, AnotherCommandOrAnotherEditBreaksASequence) {
  limits_.repeated_sequences = 1;
  for (int i = 0; i < 5; ++i) {
    save("/w/file" + std::to_string(i), "");
    EXPECT_EQ(run("make"), kOk);
  }
  for (const char* expected : {kOk, kOk, "repeated_sequences?"}) {
    save("/w/f", "");
    EXPECT_EQ(run("make"), expected);
  }
  EXPECT_EQ(run("make check"), kOk);
}

TEST_F(Loops, TheBreakerOpensAndOneTrialDecides) {
  limits_.breaker_failures = 3;
  for (const int code : {1, 1, 0, 1, 2, 3}) EXPECT_EQ(run("make", code), kOk);
  EXPECT_EQ(edit("/w/f", "B"), "breaker");
  EXPECT_THAT(message_, HasSubstr("3 commands failed in a row, the last being `make` with exit code 3"));
  now_ += 5 * kMinute - 1;
  EXPECT_EQ(run("ls"), "breaker");
  EXPECT_EQ(run("exit 0"), "breaker");
  now_ += 1;
  EXPECT_EQ(edit("/w/f", "B"), kOk) << "the refused commands were no new failures";
  EXPECT_EQ(run("make", 1), kOk);
  EXPECT_EQ(run("make"), "breaker");
  now_ += 5 * kMinute;

  EXPECT_EQ(begin("make"), "");
  const Command trial = *command_;
  EXPECT_EQ(run("ls"), "breaker");
  command_ = trial;
  end(0);
  EXPECT_EQ(run("ls", 1), kOk);
  EXPECT_EQ(run("ls"), kOk);
  EXPECT_THAT(trips(), ElementsAre("breaker", "breaker"));
}

TEST_F(Loops, BermsOwnCommandsAreNeitherRefusedNorCounted) {
  limits_.breaker_failures = 2;
  run("make", 1);
  EXPECT_EQ(run("berm status"), kOk);
  run("make", 1);
  EXPECT_EQ(run("berm why"), kOk);
  EXPECT_EQ(begin("berm brief -- make"), "");
  EXPECT_EQ(launch({"make"}), "breaker");
  end(126);
  now_ += 5 * kMinute;
  EXPECT_EQ(run("berm why"), kOk);
  EXPECT_EQ(run("make", 1), kOk);
  EXPECT_EQ(run("make"), "breaker");
}

TEST_F(Loops, AfterTooManyFailuresEachActionAsksUntilASuccess) {
  limits_.supervise_after = 2;
  run("a", 1);
  EXPECT_THAT(trips(), IsEmpty());
  run("b", 1);
  EXPECT_THAT(trips(), ElementsAre("supervise_after"));
  EXPECT_EQ(begin("c"), "supervise_after?");
  EXPECT_EQ(launch({"d"}), "supervise_after") << "a rejection stands for the whole command";
  end(126);
  approves_ = true;
  EXPECT_EQ(save("/w/f", "B"), "supervise_after?");
  EXPECT_EQ(begin("c"), "supervise_after?");
  EXPECT_EQ(launch({"d"}), "") << "and so does an approval";
  EXPECT_EQ(edit("/w/f", "C"), kOk);
  end(0);
  EXPECT_EQ(edit("/w/f", "D"), kOk);
}

}  // namespace
}  // namespace berm
