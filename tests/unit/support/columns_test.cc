#include "policy/support/columns.h"

#include <gtest/gtest.h>

namespace berm {
namespace {

TEST(Columns, FollowWhatATerminalShows) {
  EXPECT_EQ(columns_of("plain"), 5);
  EXPECT_EQ(columns_of("日本語"), 6);
  EXPECT_EQ(columns_of("🚀"), 2);
  EXPECT_EQ(columns_of("→…─"), 3);
  EXPECT_EQ(columns_of("e\u0301"), 1);
  EXPECT_EQ(columns_of("a\xe6"), 2);
}

TEST(Columns, TextIsCutBetweenWholeCharacters) {
  EXPECT_EQ(cut_to("日本語", 6), "日本語");
  EXPECT_EQ(cut_to("日本語です", 6), "日...");
  EXPECT_EQ(cut_to("e\u0301tudes", 4), "e\u0301...");
  EXPECT_EQ(cut_to("plain", 2), "");
}

TEST(Columns, PaddingNeverCuts) {
  EXPECT_EQ(padded("日本", 6), "日本  ");
  EXPECT_EQ(padded("plain", 2), "plain");
}

}  // namespace
}  // namespace berm
