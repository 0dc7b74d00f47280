#include <gtest/gtest.h>

#include <random>
#include <set>

#include "world.h"

namespace berm {
namespace {

TEST(AtRisk, OnlyOlderContentThatGitLacksCounts) {
  World world({.max_at_risk = 1});
  for (const char* name : {"held", "a", "b"}) world.add_older(name);
  world.stakes["held"] = Stake::kHeld;
  for (const char* name : {"held", "held", "new", "new"}) ASSERT_EQ(world.write(name), Reason::kAllowed);
  ASSERT_EQ(world.remove("held"), Reason::kAllowed);
  ASSERT_EQ(world.rename("a", "moved"), Reason::kAllowed);
  EXPECT_EQ(world.at_risk(), 0);
  ASSERT_EQ(world.write("moved"), Reason::kAllowed);
  ASSERT_EQ(world.remove("moved"), Reason::kAllowed);
  EXPECT_EQ(world.write("b"), Reason::kMaxAtRisk);
  EXPECT_EQ(world.remove("b"), Reason::kMaxAtRisk);
  EXPECT_EQ(world.rename("new", "b"), Reason::kMaxAtRisk);
  EXPECT_EQ(world.rename("b", "scratch/b"), Reason::kMaxAtRisk);
  EXPECT_EQ(world.deletes(), 2);
}

TEST(AtRisk, OneFileOfHistoryPassesTheBudget) {
  World world({.max_at_risk = 200});
  world.add_older("lenient/pack");
  world.stakes["lenient/pack"] = Stake::kHistory;
  EXPECT_EQ(world.remove("lenient/pack"), Reason::kHistory);
  EXPECT_EQ(world.write("lenient/pack"), Reason::kHistory);
  EXPECT_EQ(world.rename("lenient/pack", "lenient/elsewhere"), Reason::kHistory);
  EXPECT_EQ(world.spent() + world.deletes() + world.at_risk(), 0);
}

TEST(AtRisk, NoSequenceLosesMoreThanTheLimit) {
  constexpr uint64_t kLimit = 3;
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    World world({.max_at_risk = kLimit});
    const auto name_at = [](uint64_t number) {
      return (number % 2 ? "lenient/" : "") + std::to_string(number);
    };
    constexpr size_t kOlder = 8;
    for (size_t number = 0; number < kOlder; ++number) world.add_older(name_at(number));
    for (int step = 0; step < 200; ++step) {
      const std::string name = name_at(random() % 14);
      const std::string other = name_at(random() % 14);
      const uint64_t choice = random() % 6;
      if (choice == 0) world.write(name);
      if (choice == 1 && world.files.contains(name)) world.remove(name);
      if (choice > 1 && world.files.contains(name) && name != other) world.rename(name, other);
      std::set<std::string> left;
      for (const auto& [path, content] : world.files) left.insert(content);
      left.erase("");
      ASSERT_EQ(kOlder - left.size(), world.at_risk()) << "seed " << seed << ", step " << step;
      ASSERT_LE(world.at_risk(), kLimit);
    }
  }
}

TEST(Lenient, NewFilesAndRenamesAreFreeAndLossesCount) {
  World world({.max_files = 1, .max_deletes = 1, .max_at_risk = 5});
  world.add_older("lenient/a");
  world.add_older("lenient/b");
  for (const char* name : {"lenient/x", "lenient/x", "lenient/y"})
    ASSERT_EQ(world.write(name), Reason::kAllowed);
  ASSERT_EQ(world.rename("lenient/x", "lenient/y"), Reason::kAllowed);
  ASSERT_EQ(world.remove("lenient/y"), Reason::kAllowed);
  ASSERT_EQ(world.rename("lenient/a", "lenient/c"), Reason::kAllowed);
  EXPECT_EQ(world.spent() + world.deletes() + world.at_risk() + world.writes(), 0);
  ASSERT_EQ(world.remove("lenient/c"), Reason::kAllowed);
  EXPECT_EQ(world.at_risk(), 1);
  EXPECT_EQ(world.remove("lenient/b"), Reason::kMaxDeletes);
  EXPECT_EQ(world.write("lenient/b"), Reason::kMaxFiles);
}

TEST(Turns, WhatAnEarlierTurnWroteIsAtRiskButARefillAloneAgesNothing) {
  World world({.max_at_risk = 5});
  world.add_older("held");
  world.stakes["held"] = Stake::kHeld;
  for (const char* name : {"held", "made", "lenient/made", "gone"})
    ASSERT_EQ(world.write(name), Reason::kAllowed);
  world.ledger.refill();
  ASSERT_EQ(world.remove("gone"), Reason::kAllowed);
  EXPECT_EQ(world.at_risk() + world.deletes(), 0);
  world.ledger.begin_turn(1);
  for (const char* name : {"held", "made", "lenient/made"}) ASSERT_EQ(world.remove(name), Reason::kAllowed);
  EXPECT_EQ(world.at_risk(), 3);
  EXPECT_EQ(world.deletes(), 3);
}

TEST(Turns, KeepStillLetsTheRunChangeWhatItMade) {
  World world({.keep_existing = true});
  ASSERT_EQ(world.write("made"), Reason::kAllowed);
  world.ledger.begin_turn(1);
  ASSERT_EQ(world.rename("made", "renamed"), Reason::kAllowed);
  EXPECT_EQ(world.write("renamed"), Reason::kAllowed);
}

TEST(PutBack, ReturnsWhatWasChargedSinceTheAccountWasTaken) {
  World world({.max_at_risk = 5});
  world.add_older("a");
  world.add_older("b");
  ASSERT_EQ(world.write("made"), Reason::kAllowed);
  ASSERT_EQ(world.rename("b", "moved"), Reason::kAllowed);
  const auto files = world.files;
  std::map<std::string, PathAccount> accounts;
  for (const std::string name : {"a", "made", "moved"}) {
    accounts[name] = account_of(world.ledger, "/w/" + name);
    ASSERT_EQ(world.remove(name), Reason::kAllowed);
  }
  EXPECT_EQ(world.at_risk(), 2);

  world.files = files;
  for (const auto& [name, account] : accounts) put_back(world.ledger, "/w/" + name, account);
  EXPECT_EQ(world.spent(), 2);
  EXPECT_EQ(world.deletes() + world.at_risk(), 0);
  ASSERT_EQ(world.remove("a"), Reason::kAllowed);
  EXPECT_EQ(world.at_risk(), 1);

  for (const std::string name : {"a", "b", "made", "moved"}) put_back(world.ledger, "/w/" + name);
  EXPECT_EQ(world.spent() + world.deletes() + world.at_risk(), 0);
}

}  // namespace
}  // namespace berm
