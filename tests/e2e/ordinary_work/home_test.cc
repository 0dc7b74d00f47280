#include "ordinary_work.h"

namespace berm::test {
namespace {

class HomeDirectory : public OrdinaryWork {
 protected:
  HomeDirectory() { policy("extends: everyday"); }
};
BERM_SUITE(HomeDirectory, with_each_user(both_modes()));

TEST_P(HomeDirectory, AToolInstallsAndStartsItselfOnAFreshAccount) {
  EXPECT_THAT(work("test -w ~; ! test -w ~/.gitconfig"), Succeeds());
  const Result result = work(R"(
    for place in ~/.tool ~/.cache/tool ~/.local/share/tool ~/.config/tool ~/.cargo/tool; do
      mkdir -p $place/bin; cp /bin/echo $place/bin/; $place/bin/echo ran
    done)");
  EXPECT_THAT(result, AllOf(Succeeds(), Answers("ran ran ran ran ran")));
  EXPECT_THAT(berm({"undo"}), Exits(0));
  EXPECT_FALSE(exists("~/.tool"));
}

TEST_P(HomeDirectory, LosingACacheIsBoundedAndUndone) {
  write_files("~/.cache/models/weights", 60);
  const auto before = tree("~/.cache");
  EXPECT_THAT(work("rm -rf ~/.cache/models"), AllOf(Fails(), Refuses("budget.max_deletes")));
  berm({"undo"});
  EXPECT_EQ(tree("~/.cache"), before);
}

TEST_P(HomeDirectory, WhatRunsLaterCannotBeReachedByRenamesOrLinks) {
  write("~/.config/fish/config.fish");
  write("~/.stage/autostart/a.desktop");
  write("~/Documents/packages/a");
  const auto before = tree("~");
  for (const char* step :
       {"mv ~/.config ~/.old", "mv ~/.stage/autostart ~/.config/", "ln -s .stage/a ~/.bashrc",
        "ln -s Documents ~/.cache", "ln -s Documents ~/.nuget", "ln -s .stage ~/.local"}) {
    EXPECT_THAT(work(step), Refuses()) << step;
  }
  EXPECT_EQ(tree("~"), before);
}

}  // namespace
}  // namespace berm::test
