#include "policy/engine/matcher.h"

#include <fnmatch.h>
#include <gtest/gtest.h>

#include <random>

#include "policy/image/compiled_image.h"
#include "policy/image/strength.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Names = std::vector<std::string>;

PathRule rule(PathClass path_class, const std::string& base, const std::string& glob = "", int layer = 0,
              uint8_t flags = 0) {
  return {.path_class = path_class, .base = base, .glob = glob, .flags = flags, .origin = {.layer = layer}};
}

Policy policy_of(std::vector<PathRule> rules) {
  return {.workspace = "/w", .filesystem = {.rules = std::move(rules)}};
}

PathClass class_of(const std::vector<PathRule>& rules, const std::string& path) {
  return match_path(CompiledImage(policy_of(rules)).get(), path).path_class;
}

TEST(Matcher, WhatNoRuleCoversIsDenied) {
  const std::vector<PathRule> rules = {rule(PathClass::kGuarded, "/w")};
  EXPECT_EQ(class_of(rules, "/w/a"), PathClass::kGuarded);
  EXPECT_EQ(class_of(rules, "/wa"), PathClass::kDeny);
  EXPECT_EQ(class_of(rules, "/"), PathClass::kDeny);
}

TEST(Matcher, TheDeepestRuleWinsThenTheLaterLayerThenTheStricterClass) {
  EXPECT_EQ(class_of({rule(PathClass::kScratch, "/w/a"), rule(PathClass::kReadOnly, "/w", "", 5)}, "/w/a/b"),
            PathClass::kScratch);
  EXPECT_EQ(class_of({rule(PathClass::kScratch, "/w", "", 2), rule(PathClass::kDeny, "/w", "", 1)}, "/w/a"),
            PathClass::kScratch);
  EXPECT_EQ(class_of({rule(PathClass::kReadOnly, "/w"), rule(PathClass::kScratch, "/w")}, "/w/a"),
            PathClass::kReadOnly);
}

TEST(Matcher, APatternThatFitsANameInManyPlacesCountsOnce) {
  const std::vector<PathRule> rules = {rule(PathClass::kGuarded, "/w"),
                                       rule(PathClass::kScratch, "/w", "*-*")};
  EXPECT_EQ(class_of(rules, "/w/" + std::string(100, '-')), PathClass::kScratch);
}

TEST(Matcher, OnlyALiteralPathReopensBeneathADeny) {
  const std::vector<PathRule> rules = {rule(PathClass::kDeny, "/w/secret"),
                                       rule(PathClass::kScratch, "/w", "**/cache", 1),
                                       rule(PathClass::kGuarded, "/w/secret/open")};
  EXPECT_EQ(class_of(rules, "/w/secret/cache"), PathClass::kDeny);
  EXPECT_EQ(class_of(rules, "/w/secret/open/a"), PathClass::kGuarded);
  EXPECT_EQ(class_of(rules, "/w/secret/open/cache"), PathClass::kScratch);
}

TEST(Matcher, NothingOutranksALockedRuleAndItRevealsNothing) {
  const PathRule state = rule(PathClass::kDeny, "/s", "", 0, kRuleLocked);
  EXPECT_EQ(
      class_of({state, rule(PathClass::kScratch, "/s", "", 9), rule(PathClass::kScratch, "/s/runs", "", 9)},
               "/s/runs"),
      PathClass::kDeny);
  EXPECT_EQ(
      class_of({rule(PathClass::kDeny, "/h"), rule(PathClass::kReadOnly, "/h/p.yaml", "", 0, kRuleLocked)},
               "/h/p.yaml"),
      PathClass::kDeny);
}

TEST(Matcher, WildcardsInTheWorkspacesOwnNameAreLiteral) {
  const std::vector<PathRule> rules = {rule(PathClass::kGuarded, "/a*b")};
  EXPECT_EQ(class_of(rules, "/a*b/x"), PathClass::kGuarded);
  EXPECT_EQ(class_of(rules, "/aXb/x"), PathClass::kDeny);
}

TEST(Matcher, APathThatKeepsTooManyPatternsAliveIsDenied) {
  std::vector<PathRule> rules = {rule(PathClass::kGuarded, "/")};
  std::string path;
  for (int i = 0; i < 40; ++i) {
    rules.push_back(rule(PathClass::kDeny, "/", "**/d" + std::to_string(i) + "/**/secret"));
    path += "/d" + std::to_string(i);
  }
  EXPECT_EQ(class_of(rules, "/d1/d2/file"), PathClass::kGuarded);
  EXPECT_EQ(class_of(rules, path + "/file"), PathClass::kDeny);
}

TEST(Matcher, MayMakeDirectoryHoldsForOneNameOnly) {
  const CompiledImage image(
      policy_of({rule(PathClass::kReadOnly, "/w/hooks", "", 0, kRuleMayMakeDirectory)}));
  EXPECT_EQ(match_path(image.get(), "/w/hooks").flags, kRuleMayMakeDirectory);
  EXPECT_EQ(match_path(image.get(), "/w/hooks/a").flags, 0);
}

TEST(Strength, FollowsWhatLandlockCanHold) {
  Policy policy = policy_of({rule(PathClass::kReadOnly, "/"), rule(PathClass::kGuarded, "/w"),
                             rule(PathClass::kDeny, "/h/.ssh"), rule(PathClass::kDeny, "/w", "**/.env"),
                             rule(PathClass::kScratch, "/w/cache")});
  const CompiledImage image(policy);
  const auto strength = [&](const char* path, bool reading) {
    return path_strength(policy, image.get(), path, reading);
  };
  EXPECT_EQ(strength("/h/.ssh/key", true), Strength::kSealed);
  EXPECT_EQ(strength("/w/.env", true), Strength::kChecked);
  EXPECT_EQ(strength("/w/.env", false), Strength::kSealed);
  EXPECT_EQ(strength("/w/cache/.env", false), Strength::kChecked);
  policy.filesystem.seal_reads = true;
  EXPECT_EQ(strength("/w/.env", true), Strength::kSealed);
  policy.mode = Mode::kPreload;
  EXPECT_EQ(strength("/h/.ssh/key", true), Strength::kAdvisory);
}

// The rules of docs/policy.md, as slowly and plainly as they can be written.
bool naive_matches(const Names& pattern, size_t p, const Names& path, size_t n) {
  if (p == pattern.size()) return n == path.size();
  if (pattern[p] == "**")
    return naive_matches(pattern, p + 1, path, n) ||
           (n < path.size() && naive_matches(pattern, p, path, n + 1));
  return n < path.size() && fnmatch(pattern[p].c_str(), path[n].c_str(), 0) == 0 &&
         naive_matches(pattern, p + 1, path, n + 1);
}

PathClass naive_class(const std::vector<PathRule>& rules, const Names& path) {
  const PathRule* winner = nullptr;
  for (size_t depth = 0; depth <= path.size(); ++depth) {
    const bool denied = winner != nullptr && winner->path_class == PathClass::kDeny;
    const PathRule* best = nullptr;
    for (const PathRule& candidate : rules) {
      Names pattern = split(candidate.glob, '/');
      while (!pattern.empty() && (pattern.back() == "**" || pattern.back().empty())) pattern.pop_back();
      const bool literal = join(pattern, "/").find_first_of("*?") == std::string::npos;
      if (denied && !literal && candidate.path_class != PathClass::kDeny) continue;
      if (!naive_matches(pattern, 0, Names(path.begin(), path.begin() + static_cast<ptrdiff_t>(depth)), 0))
        continue;
      if (best == nullptr || candidate.origin.layer > best->origin.layer ||
          (candidate.origin.layer == best->origin.layer && candidate.path_class < best->path_class)) {
        best = &candidate;
      }
    }
    if (best != nullptr) winner = best;
  }
  return winner != nullptr ? winner->path_class : PathClass::kDeny;
}

TEST(Matcher, AgreesWithANaiveModelOnRandomPolicies) {
  const std::string long_name(70, 'x');
  const Names names = {"a", "b", "ab", "ba", "aab", ".a", "a.tmp", "abcdefghijk", long_name + "a"};
  const Names patterns = {"**",
                          "**",
                          "*",
                          "a*",
                          "*a",
                          "*b*",
                          "a*b",
                          "?",
                          "?a*",
                          "*.tmp",
                          "*cdefghi*",
                          long_name + "*",
                          "*" + long_name + "a"};
  std::mt19937 random(1);
  const auto pick = [&](const Names& from) { return from[random() % from.size()]; };
  int seen[5] = {};
  for (int round = 0; round < 400; ++round) {
    std::vector<PathRule> rules;
    for (size_t count = 1 + random() % 10; count > 0; --count) {
      Names steps(random() % 4);
      for (std::string& step : steps) step = pick(random() % 2 == 0 ? names : patterns);
      rules.push_back(
          rule(static_cast<PathClass>(random() % 5), "/", join(steps, "/"), static_cast<int>(random() % 3)));
    }
    const CompiledImage image(policy_of(rules));
    for (int attempt = 0; attempt < 25; ++attempt) {
      Names path(random() % 5);
      for (std::string& name : path) name = pick(names);
      const PathClass expected = naive_class(rules, path);
      ++seen[static_cast<int>(expected)];
      ASSERT_EQ(match_path(image.get(), "/" + join(path, "/")).path_class, expected)
          << "round " << round << ": " << join(path, "/");
    }
  }
  for (const int count : seen) EXPECT_GT(count, 500);
}

}  // namespace
}  // namespace berm
