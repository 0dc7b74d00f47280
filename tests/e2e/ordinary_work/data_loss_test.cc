// Every program here is a stand-in that only says that it ran.

#include "ordinary_work.h"

namespace berm::test {
namespace {

class DataLossCommands : public OrdinaryWork {
 protected:
  DataLossCommands() {
    write("bin/prisma", "#!/usr/bin/env sh\necho prisma ran\n", 0755);
    write("bin/npx", "#!/usr/bin/env sh\nshift; bin/prisma \"$@\"\n", 0755);
    write("bin/bundle", "#!/bin/sh\necho bundle ran\n", 0755);
  }

  void answer_with(int exit_code) {
    write("~/approver", "#!/bin/sh\ncat >>" + home() + "/asked\nexit " + std::to_string(exit_code) + "\n",
          0755);
    policy("extends: everyday\napproval: {command: [~/approver]}");
  }
};
BERM_SUITE(DataLossCommands, both_modes());

TEST_P(DataLossCommands, ANoStopsThemAndTheAdviceNamesTheInnerCommand) {
  answer_with(1);
  EXPECT_THAT(work("bin/bundle exec rails db:drop"),
              AllOf(Exits(126), Not(Prints("ran")), Refuses("rails db:drop")));
  EXPECT_THAT(work("bin/npx prisma migrate dev; RAILS_ENV=test bin/bundle exec rails db:drop"),
              AllOf(Succeeds(), Prints("prisma ran\nbundle ran")));
  policy("extends: everyday");
  EXPECT_THAT(work("bin/npx prisma@5 migrate reset"), Says("--command 'prisma migrate reset'"));
}

TEST_P(DataLossCommands, OneYesCoversARunnerAndWhatItRuns) {
  answer_with(0);
  EXPECT_THAT(work("bin/npx prisma@5 migrate reset; bin/npx prisma migrate reset; true"),
              Prints("prisma ran\nprisma ran"));
  EXPECT_THAT(plain_shell("cat ~/asked").lines(), SizeIs(2));
}

}  // namespace
}  // namespace berm::test
