// Random operations, then undo. BERM_TEST_SEEDS=N tries more seeds, and BERM_TEST_SEED=N one alone.

#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdio>
#include <random>
#include <set>

#include "policy/support/error.h"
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
  void move_to_scratch() { step(14); }
  void move_from_scratch() { step(15); }

  // Somebody else writes a file, with a text that nothing else holds.
  void meddle() {
    end_command();
    const std::string name = any_name();
    const FileState state = state_of(name);
    if (state.exists() ? !state.is_file() : !state_of(std::string(parent_of("./" + name))).is_directory())
      return;
    const std::string text = "outside " + std::string(++outside_writes_, '-') + ".";
    // Replacing one of several names leaves the others as they are, with or without an undo.
    const size_t how = std::min<size_t>(pick(3), state.links > 1 ? 0 : 2);
    const std::string kept = how == 0 && state.exists() ? read(name) : "";
    if (how == 1) unlink(path(name).c_str());
    const Fd file(open(path(name).c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0644));
    if (!file || fchown(file.get(), uid(), -1) != 0 || !write_all(file.get(), text + kept)) return;
    log += (how == 1 ? "somebody replaces " : "somebody writes ") + name + ": " + text + "\n";
  }

  // The outside texts that start some file.
  std::set<std::string> outside_texts() const {
    std::set<std::string> texts;
    for (const auto& [name, unused] : snapshot()) {
      const std::string text = state_of(name).is_file() ? read(name) : "";
      if (text.starts_with("outside")) texts.insert(text.substr(0, text.find('.')));
    }
    return texts;
  }

  // The paths that are not as they were, and that the report does not name. Somebody else's are passed over.
  std::string unexplained(const Snapshot& before, const UndoReport& report) const {
    const auto relevant = [&](Snapshot all) {
      std::erase_if(all, [&](const auto& each) {
        return (state_of(each.first).is_file() && read(each.first).starts_with("outside")) ||
               std::ranges::any_of(report.items, [&](const UndoItem& item) {
                 return !item.reason.empty() && is_within(path(each.first), item.path);
               });
      });
      for (auto& [name, text] : all) text.erase(text.rfind(" is "));
      return all;
    };
    return differences(relevant(before), relevant(snapshot()));
  }

  std::string log;
  size_t copies = 0;  // of every two things that it moves out of scratch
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
        const std::string origin = "~/" + std::to_string(pick(in_scratch_ + 1));
        if (copies > 0 && pick(2) < copies) return {"copy from scratch", move_by_copying(origin, a)};
        return {"from scratch", move(origin, a)};
    }
  }

  std::mt19937 random_;
  size_t in_scratch_ = 0;
  size_t outside_writes_ = 0;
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

TEST(AnyOperations, LoseNoWriteOfSomebodyElses) {
  for_each_seed([](Story& story) {
    const Snapshot before = story.snapshot();
    for (int i = 0; i < 40; ++i) story.pick(8) == 0 ? story.meddle() : story.step();
    story.end();
    if (story.pick(2) == 0) story.meddle();
    const std::set<std::string> texts = story.outside_texts();
    const UndoReport report = story.undo();
    story.log += skipped(report);
    ASSERT_THAT(story.outside_texts(), testing::IsSupersetOf(texts));
    ASSERT_EQ(story.unexplained(before, report), "");

    const Snapshot spared = story.snapshot();
    const UndoReport forced = story.undo({.force = true});
    if (forced.id.empty()) return;
    ASSERT_EQ(skipped(story.undo({}, forced.id)), "");
    ASSERT_EQ(differences(spared, story.snapshot()), "");
  });
}

TEST(AnyOperations, OfOverlappingRunsAreUndoneNewestChangeFirst) {
  for_each_seed([](Story& story) {
    const Snapshot before = story.snapshot();
    story.copies = 2;  // a directory that is renamed out of scratch has no imprints until its run ends
    story.switch_runs();
    story.begin();
    if (story.pick(2) == 0) story.switch_runs();
    for (int i = 0; i < 20; ++i) story.step();
    story.end_command();
    const std::string first = story.run.id;
    story.switch_runs();
    for (int i = 0; i < 20; ++i) story.step();
    const std::string second = story.run.id;
    story.end();
    story.switch_runs();
    story.end();
    ASSERT_EQ(skipped(story.undo({}, second)), "");
    ASSERT_EQ(skipped(story.undo({}, first)), "");
    ASSERT_EQ(differences(before, story.snapshot()), "");
  });
}

TEST(AnyOperations, LeaveInScratchWhatWasThereBefore) {
  for_each_seed([](Story& story) {
    for (int i = 0; i < 20; ++i) i % 4 == 3 ? story.move_to_scratch() : story.step();
    story.end();
    story.begin();
    const Snapshot before = story.snapshot();
    const Snapshot scratch = story.snapshot(false, story.home());
    story.copies = 1;
    for (int i = 0; i < 40; ++i) i % 4 == 0 ? story.move_from_scratch() : story.step();
    story.end();
    ASSERT_EQ(skipped(story.undo()), "");
    ASSERT_EQ(differences(before, story.snapshot()), "");
    Snapshot after = story.snapshot(false, story.home());
    std::erase_if(after, [&](const auto& each) { return !scratch.contains(each.first); });
    ASSERT_EQ(differences(scratch, after), "");
  });
}

TEST(AnyOperations, AreRestoredOrNamedWhenTheStoreIsDamaged) {
  for_each_seed([](Story& story) {
    const Snapshot before = story.snapshot();
    for (int i = 0; i < 40; ++i) story.step();
    story.end();
    const Snapshot after = story.snapshot();
    const Words files = story.list(story.store());
    const std::string victim = join_path(story.store(), files[story.pick(files.size())]);
    std::string bytes = story.read(victim);
    const size_t harm = story.pick(4), at = story.pick(bytes.size());
    story.log += "harm " + std::to_string(harm) + " at " + std::to_string(at) + " of " + victim + "\n";
    bytes[at] ^= 1;
    story.remove(victim);
    if (harm > 0) story.write(victim, harm == 1 ? bytes.substr(0, at) : bytes);

    if (victim.ends_with("journal")) {
      ASSERT_THROW(story.undo(), Error);
      ASSERT_EQ(differences(after, story.snapshot()), "");
      const UndoReport forced = story.undo({.force = true});
      ASSERT_FALSE(forced.complete());
      if (!forced.id.empty()) story.undo({}, forced.id);
      ASSERT_EQ(differences(after, story.snapshot()), "");
    } else {
      ASSERT_EQ(story.unexplained(before, story.undo()), "");
    }
  });
}

}  // namespace
}  // namespace berm::test
