// Random operations, then undo. BERM_TEST_SEEDS=N tries more seeds, and BERM_TEST_SEED=N one alone.

#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdio>
#include <random>

#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"
#include "workbench.h"

namespace berm::test {
namespace {

class Story : public Workbench {
 public:
  explicit Story(unsigned seed)
      : Workbench({.user = seed % 2 == 1 && geteuid() == 0 ? User::kNobody : User::kCurrent}), random_(seed) {
    begin();
    for (int i = 0; i < 50; ++i) step(i % 5 == 4 ? pick(kKinds) : pick(4));
    end();
    log = "after the set-up:\n" + differences({}, snapshot());
    begin();
  }

  size_t pick(size_t count) { return random_() % count; }
  void step() { step(pick(kKinds)); }

  std::string log;
  bool unreliable = false;

 private:
  static constexpr size_t kKinds = 16;

  // Few names, so that operations collide.
  std::string any_name() {
    for (std::string name;; name += '/') {
      name += static_cast<char>('a' + pick(3));
      if (!state_of(name).is_directory() || name.size() > 6 || pick(3) == 0) return name;
    }
  }

  std::string name_that(bool existing) {
    std::string name = any_name();
    for (int retry = 0; retry < 3 && exists(name) != existing; ++retry) name = any_name();
    return name;
  }

  FileState state_of(const std::string& name) const {
    return observe({.name = path(name)}).value_or(FileState());
  }

  std::string content() {
    std::string text = "text " + std::to_string(pick(1000));
    return pick(8) == 0 ? "" : pick(8) == 0 ? text + std::string(70'000, 'x') : text;
  }

  // Without root, the test could not look at what it locks.
  mode_t any_mode() {
    constexpr mode_t kModes[] = {0700, 0755, 0750, 0555, 0444, 0200, 0};
    return kModes[pick(geteuid() == 0 ? 7 : 4)];
  }

  // A file with a name in scratch can be changed unseen, so none is let out with another name left behind.
  bool has_links(const std::string& name) const {
    const FileState state = state_of(name);
    if (!state.is_directory()) return state.links > 1;
    const auto entries = list_directory(path(name)).value_or(std::vector<DirectoryEntry>());
    return std::any_of(entries.begin(), entries.end(),
                       [&](const DirectoryEntry& entry) { return has_links(join_path(name, entry.name)); });
  }

  void step(size_t kind) {
    // Most operations are given names that let them succeed.
    const bool makes = kind == 2 || kind == 3 || kind == 11 || kind == 15;
    const std::string a = kind < 2 ? any_name() : name_that(!makes);
    const std::string b = kind == 7 || kind == 10 ? name_that(false) : name_that(true);
    loses_outcome = unreliable && pick(4) == 0;
    never_happens = unreliable && pick(6) == 0;
    const std::string how = never_happens ? " (never made)" : loses_outcome ? " (outcome lost)" : "";
    const auto [verb, error] = perform(kind, a, b);
    log += std::to_string(seq) + " [" + std::to_string(command) + "] " + verb + " " + a + " " + b + how +
           (error == 0 ? "\n" : " failed\n");
  }

  std::pair<const char*, int> perform(size_t kind, const std::string& a, const std::string& b) {
    const bool is_link = state_of(a).is_symlink();
    switch (kind) {
      case 0:
      case 1:
        return {"write", put(a, content())};
      case 2:
      case 3:
        return {"mkdir", mkdir(a)};
      case 4:
        return {"append", put(a, content(), true)};
      case 5:
      case 6:
        return {"delete", erase(a)};
      case 7:
      case 8:
        return {"rename", move(a, b)};
      case 9:
        return {"exchange", move(a, b, RENAME_EXCHANGE)};
      case 10:
        return {"link", link(a, b)};
      case 11:
        return {"symlink", symlink(pick(2) == 0 ? b : home(), a)};
      case 12:
        return {"chmod", is_link ? ELOOP : chmod(a, any_mode())};
      case 13:
        return {"setxattr", change(Op::kMetadata, a, "", [&] {
                  return lsetxattr(path(a).c_str(), "user.note", b.data(), b.size(), 0);
                })};
      case 14:
        return {"to scratch", has_links(a) ? EMLINK : move(a, "~/" + std::to_string(++in_scratch_))};
      default:
        return {"from scratch", move("~/" + std::to_string(pick(in_scratch_ + 1)), a)};
    }
  }

  std::mt19937 random_;
  size_t in_scratch_ = 0;
};

void for_each_seed(const std::function<void(Story&)>& check) {
  const std::string seeds = environment_value("BERM_TEST_SEEDS");
  const std::string only = environment_value("BERM_TEST_SEED");
  const unsigned first = only.empty() ? 0 : std::stoi(only);
  const unsigned end = !only.empty() ? first + 1 : seeds.empty() ? 40 : std::stoi(seeds);
  for (unsigned seed = first; seed < end && !testing::Test::HasFailure(); ++seed) {
    Story story(seed);
    check(story);
    if (testing::Test::HasFailure()) ADD_FAILURE() << "seed " << seed << ", " << story.log;
  }
}

TEST(AnyOperations, AreUndoneAndRedone) {
  for_each_seed([](Story& story) {
    const Snapshot before = story.snapshot();
    for (int i = 0; i < 50; ++i) story.step();
    story.end();
    const Snapshot after = story.snapshot();

    EXPECT_EQ(story.undo({.dry_run = true}).id, "");
    ASSERT_EQ(differences(after, story.snapshot()), "");
    const UndoReport report = story.undo();
    ASSERT_EQ(skipped(report), "");
    ASSERT_EQ(differences(before, story.snapshot()), "");
    if (report.id.empty()) return;
    ASSERT_EQ(skipped(story.undo({}, report.id)), "");
    ASSERT_EQ(differences(after, story.snapshot()), "");
    ASSERT_EQ(skipped(story.undo()), "");
    ASSERT_EQ(differences(before, story.snapshot()), "");
    EXPECT_THAT(story.undo().items, testing::IsEmpty());
  });
}

TEST(AnyOperations, CanBeVisitedAtEachCommandsStartInAnyOrder) {
  for_each_seed([](Story& story) {
    std::vector<std::pair<uint64_t, Snapshot>> points;
    for (uint64_t command = 1; command <= 12; ++command) {
      points.emplace_back(story.seq + 1, story.snapshot());
      story.command = story.pick(3) == 0 ? 0 : command;
      for (size_t i = story.command == 0 ? 7 : story.pick(8); i < 8; ++i) story.step();
    }
    story.end();
    for (int visit = 0; visit < 4; ++visit) {
      const auto& [seq, expected] = points[story.pick(points.size())];
      story.log += "undo to " + std::to_string(seq) + "\n";
      ASSERT_EQ(skipped(story.undo({.to = seq})), "");
      ASSERT_EQ(differences(expected, story.snapshot()), "");
    }
  });
}

TEST(AnyOperations, AreTakenBackByTurnAndByCommandWhileTheRunGoesOn) {
  for_each_seed([](Story& story) {
    std::vector<std::pair<uint64_t, Snapshot>> turns;
    for (story.command = 1; story.command <= 8; ++story.command) {
      turns.emplace_back(story.checkpoint(), story.snapshot());
      for (int i = 0; i < 6; ++i) story.step();
      if (story.pick(2) == 0) continue;
      const bool by_command = story.pick(2) == 0;
      const auto& [seq, expected] = by_command ? turns.back() : turns[story.pick(turns.size())];
      story.log += by_command ? "that command is taken back\n" : "back to " + std::to_string(seq) + "\n";
      ASSERT_EQ(skipped(story.take_back(by_command ? UndoOptions{.command = story.command}
                                                   : UndoOptions{.to = seq})),
                "");
      ASSERT_EQ(differences(expected, story.snapshot()), "");
    }
    story.end();
    ASSERT_EQ(skipped(story.undo()), "");
    ASSERT_EQ(differences(turns.front().second, story.snapshot()), "");
  });
}

TEST(AnyOperations, AreUndoneWhenOutcomesAreLostAndTheRunIsKilled) {
  for_each_seed([](Story& story) {
    const Snapshot before = story.snapshot();
    story.unreliable = true;
    for (int i = 0; i < 40; ++i) story.step();
    story.pick(2) == 0 ? story.kill() : story.end();
    ASSERT_EQ(skipped(story.undo()), "");
    ASSERT_EQ(differences(before, story.snapshot()), "");
  });
}

TEST(AnyOperations, AreUndoneAfterUndosThatWereKilled) {
  for_each_seed([](Story& story) {
    const Snapshot before = story.snapshot();
    for (int i = 0; i < 50; ++i) story.step();
    story.end();
    for (int attempt = 0; attempt < 2; ++attempt) {
      const size_t fatal = 1 + story.pick(6);
      const pid_t child = fork();
      if (child == 0) {
        story.undo({.progress = [&](size_t done, size_t /*total*/) {
          if (done >= fatal) raise(SIGKILL);
        }});
        _exit(0);
      }
      ASSERT_EQ(waitpid(child, nullptr, 0), child);
    }
    ASSERT_EQ(skipped(story.undo()), "");
    ASSERT_EQ(differences(before, story.snapshot()), "");
  });
}

}  // namespace
}  // namespace berm::test
