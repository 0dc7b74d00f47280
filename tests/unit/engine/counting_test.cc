#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <random>
#include <set>
#include <thread>

#include "policy/support/clock.h"
#include "world.h"

namespace berm {
namespace {

constexpr Reason kAllowed = Reason::kAllowed;

TEST(Counting, AFileIsChargedOnceAndAFailedCallNotAtAll) {
  World world({.max_files = 1});
  EXPECT_EQ(world.write("failed", false), kAllowed);
  EXPECT_EQ(world.write("a"), kAllowed);
  EXPECT_EQ(world.write("a"), kAllowed);
  EXPECT_EQ(world.write("b"), Reason::kMaxFiles);
  EXPECT_EQ(world.write("scratch/b"), kAllowed);
  EXPECT_EQ(world.writes(), 2);
}

TEST(Counting, SavesThroughATempFileOrABackupWorkAtTheCap) {
  World world({.max_files = 1, .max_deletes = 0});
  world.add_older("a");
  for (int save = 0; save < 3; ++save) {
    ASSERT_EQ(world.rename("a", "a~"), kAllowed);
    ASSERT_EQ(world.write("a"), kAllowed);
    ASSERT_EQ(world.remove("a~"), kAllowed);
    ASSERT_EQ(world.write("a.tmp"), kAllowed);
    ASSERT_EQ(world.rename("a.tmp", "a"), kAllowed);
  }
  ASSERT_EQ(world.write("b.tmp"), kAllowed);
  EXPECT_EQ(world.rename("b.tmp", "b"), Reason::kMaxFiles);
}

TEST(Counting, ANewFileCanBeRenamedAtTheCap) {
  World world({.max_files = 1, .max_files_per_process = 1});
  world.process = 7;
  ASSERT_EQ(world.write("a"), kAllowed);
  EXPECT_EQ(world.rename("a", "b"), kAllowed);
  EXPECT_EQ(world.spent(), 1);
  EXPECT_EQ(world.remove("b"), kAllowed);
  EXPECT_EQ(world.write("c"), kAllowed);
}

TEST(Counting, RenamingIsNoWayAroundTheDeleteBudget) {
  World world({.max_deletes = 1});
  for (const char* const name : {"a", "b", "c"}) world.add_older(name);
  ASSERT_EQ(world.rename("a", "trash"), kAllowed);
  ASSERT_EQ(world.rename("b", "trash"), kAllowed);
  EXPECT_EQ(world.rename("c", "trash"), Reason::kMaxDeletes);
  EXPECT_EQ(world.remove("trash"), Reason::kMaxDeletes);
  EXPECT_EQ(world.rename("c", "scratch/c"), Reason::kMaxDeletes);
  EXPECT_EQ(world.write("a"), kAllowed);
  EXPECT_EQ(world.remove("trash"), kAllowed);
}

TEST(Counting, WritingThroughANewLinkChargesTheOlderFile) {
  World world({});
  world.add_older("a");
  ASSERT_EQ(world.link("a", "b"), kAllowed);
  EXPECT_EQ(world.spent(), 1);
  ASSERT_EQ(world.write("b"), kAllowed);
  ASSERT_EQ(world.remove("b"), kAllowed);
  EXPECT_EQ(world.spent(), 1);
  EXPECT_EQ(world.link("a", "scratch/a"), Reason::kCrossesClass);
}

TEST(Counting, WhatWasPaidForAPathDoesNotCoverAFileCarriedThere) {
  World world({.max_files = 1});
  world.add_older("d/x");
  ASSERT_EQ(world.write("d/x"), kAllowed);
  carry(world.ledger, "/w/d/x", "/w/old/x");
  carry(world.ledger, "/w/other/x", "/w/d/x");
  world.add_older("old/x");
  EXPECT_EQ(world.write("old/x"), kAllowed);
  EXPECT_EQ(world.write("d/x"), Reason::kMaxFiles);
}

TEST(Counting, EachProcessHasItsOwnLimit) {
  World world({.max_files_per_process = 1});
  world.process = 1;
  ASSERT_EQ(world.write("a"), kAllowed);
  EXPECT_EQ(world.write("b"), Reason::kMaxFilesPerProcess);
  EXPECT_EQ(world.spent(), 1);
  world.process = 2;
  EXPECT_EQ(world.write("b"), kAllowed);
  EXPECT_EQ(world.write("a"), Reason::kMaxFilesPerProcess);
}

TEST(Counting, BudgetsRefillOnlyAfterAQuietSpell) {
  World world({.max_files = 1, .refill_ns = 10 * kSecond});
  ASSERT_EQ(world.write("a"), kAllowed);
  for (int attempt = 0; attempt < 3; ++attempt) {
    world.now += 9 * kSecond;
    EXPECT_EQ(world.write("b"), Reason::kMaxFiles);
  }
  world.now += 10 * kSecond;
  EXPECT_EQ(world.write("b"), kAllowed);
  EXPECT_EQ(world.write("a"), Reason::kMaxFiles);
  world.ledger.grant(1);
  EXPECT_EQ(world.write("a"), kAllowed);
}

TEST(Rates, ABurstIsFreeAndTheRestIsDelayedOrDenied) {
  World delaying({.changes = {2, kSecond}});
  World denying({.changes = {2, kSecond}, .rate_denies = true});
  for (World* world : {&delaying, &denying}) {
    for (const bool succeeds : {false, true, true}) ASSERT_EQ(world->write("a", succeeds), kAllowed);
    EXPECT_EQ(world->last_delay, 0);
  }
  EXPECT_EQ(delaying.write("a"), kAllowed);
  EXPECT_EQ(delaying.last_delay, kSecond / 2);
  EXPECT_EQ(denying.write("a"), Reason::kRate);
  denying.now += kSecond / 2;
  EXPECT_EQ(denying.write("a"), kAllowed);
}

// Without renames the rules have a closed form: every older path ever changed, plus the new files still
// there.
TEST(Counting, AgreesWithANaiveModelOnRandomWritesAndDeletes) {
  std::mt19937 random(2);
  int refusals = 0;
  for (int round = 0; round < 200; ++round) {
    const Limits limits{.max_files = 1 + random() % 8, .max_deletes = random() % 4};
    World world(limits);
    const auto is_older = [](const std::string& name) { return name < "5"; };
    for (int i = 0; i < 5; ++i) world.add_older(std::to_string(i));
    std::set<std::string> charged;
    std::set<std::string> deleted;
    for (int step = 0; step < 60; ++step) {
      const std::string name = std::to_string(random() % 10);
      const bool removes = world.files.contains(name) && random() % 2 == 0;
      const bool succeeds = random() % 5 != 0;
      std::set<std::string> next_charged = charged;
      std::set<std::string> next_deleted = deleted;
      next_charged.insert(name);
      next_deleted.erase(name);
      if (removes && is_older(name)) next_deleted.insert(name);
      if (removes && !is_older(name)) next_charged.erase(name);
      const bool fits = next_charged.size() <= limits.max_files && next_deleted.size() <= limits.max_deletes;
      ASSERT_EQ((removes ? world.remove(name, succeeds) : world.write(name, succeeds)) == kAllowed, fits)
          << round << ":" << step;
      refusals += fits ? 0 : 1;
      if (fits && succeeds) {
        charged = next_charged;
        deleted = next_deleted;
      }
      ASSERT_EQ(world.spent(), charged.size());
      ASSERT_EQ(world.deletes(), deleted.size());
    }
  }
  EXPECT_GT(refusals, 1000);
}

// With renames the promise is a bound: no sequence does more damage than was charged for.
TEST(Counting, NoRandomSequenceOfRenamesHidesDamage) {
  std::mt19937 random(3);
  const std::vector<std::string> older = {"0", "1", "2", "3", "4", "5"};
  std::vector<std::string> names = {"a", "b", "c", "d", "x.tmp", "y.tmp", "scratch/s"};
  names.insert(names.end(), older.begin(), older.end());
  for (int round = 0; round < 600; ++round) {
    const Limits limits{.max_files = 1 + random() % 8, .max_deletes = random() % 4};
    World world(limits);
    for (const std::string& name : older) world.add_older(name);
    for (int step = 0; step < 80; ++step) {
      const std::string& name = names[random() % names.size()];
      const std::string& other = names[random() % names.size()];
      const bool succeeds = random() % 6 != 0;
      const auto choice = world.files.contains(name) ? random() % 4 : 0;
      if (choice == 0) world.write(name, succeeds);
      if (choice == 1) world.remove(name, succeeds);
      if (choice > 1 && name != other) world.rename(name, other, succeeds);

      const auto count = [&](auto test) {
        return static_cast<uint64_t>(std::count_if(older.begin(), older.end(), test));
      };
      const uint64_t changed = count(
          [&](const std::string& old) { return !world.files.contains(old) || world.files[old] != old; });
      const uint64_t missing = count([&](const std::string& old) { return !world.files.contains(old); });
      const auto new_names =
          static_cast<uint64_t>(std::count_if(world.files.begin(), world.files.end(), [](const auto& file) {
            return file.first >= "a" && file.first != "scratch/s";
          }));
      ASSERT_LE(world.spent(), limits.max_files);
      ASSERT_LE(world.deletes(), limits.max_deletes);
      ASSERT_LE(changed, world.spent()) << round << ":" << step;
      // Each older path that is empty was paid for as a delete, or its file stands under a new name or in
      // place of another older file.
      ASSERT_LE(missing, world.deletes() + new_names + (changed - missing)) << round << ":" << step;
    }
  }
}

TEST(Ledger, ThreadsThatRaceForTheSameFilesSpendExactlyTheBudget) {
  constexpr uint64_t kBudget = 500;
  World world({.max_files = kBudget});
  std::atomic<bool> changed[4000] = {};
  std::vector<std::thread> threads(8);
  for (size_t index = 0; index < threads.size(); ++index) {
    threads[index] = std::thread([&, index] {
      for (size_t i = 0; i < std::size(changed); ++i) {
        const size_t file = (i + index * 3) % std::size(changed);
        const std::string path = "/w/" + std::to_string(file);
        Action action{.op = Op::kWrite, .target = {path, FileKind::kFile}};
        classify(world.image.get(), action);
        const Verdict verdict = decide(world.image.get(), world.ledger, action, 0);
        if (!verdict.allowed()) continue;
        const bool succeeds = (file + index) % 3 != 0;
        if (succeeds) changed[file] = true;
        settle(world.image.get(), world.ledger, action, verdict, succeeds);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(static_cast<uint64_t>(std::count(std::begin(changed), std::end(changed), true)), world.spent());
  for (int extra = 0; world.write("extra" + std::to_string(extra)) == kAllowed; ++extra) {
  }
  EXPECT_EQ(world.spent(), kBudget);
}

TEST(Ledger, KeepsEveryKeyApartAsItGrowsThroughItsTables) {
  World world({});
  constexpr uint32_t kKeys = 300'000;
  const auto key = [&](uint32_t i) { return world.ledger.key_of("/w/" + std::to_string(i)); };
  for (uint32_t i = 0; i < kKeys; ++i) world.ledger.entry(key(i))->origin = i;
  for (uint32_t i = 0; i < kKeys; ++i) ASSERT_EQ(world.ledger.find(key(i))->origin, i);
  EXPECT_EQ(world.ledger.find(key(kKeys)), nullptr);
}

}  // namespace
}  // namespace berm
