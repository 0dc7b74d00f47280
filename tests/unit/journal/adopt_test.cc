#include "launcher/modes/broker/adopt.h"

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

#include "workbench.h"

namespace berm::test {
namespace {

using testing::ElementsAre;

class Adopting : public testing::Test, public Sandbox {
 protected:
  Adopting() {
    write("from", std::string(5000, 'x'));
    write("to");
    EXPECT_EQ(link(path("from").c_str(), path("twin").c_str()), 0);
  }

  long adopt(bool replaces) const {
    const Fd here(open(workspace().c_str(), O_PATH | O_CLOEXEC));
    return adopt_file({here.get(), "from"}, {here.get(), "to"}, replaces);
  }
};

TEST_F(Adopting, CutsAFileOffFromItsOtherName) {
  EXPECT_EQ(adopt(true), 0);
  write("twin", "changed");
  EXPECT_EQ(read("to"), std::string(5000, 'x'));
  EXPECT_THAT(list(), ElementsAre("to", "twin"));
}

TEST_F(Adopting, ChangesNothingIfTheCopyDoesNotFitOrTheNameIsTaken) {
  const auto before = tree();
  EXPECT_EQ(adopt(false), -EEXIST);
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{100, usual.rlim_max};
  const auto handler = signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const long result = adopt(true);
  setrlimit(RLIMIT_FSIZE, &usual);
  signal(SIGXFSZ, handler);
  EXPECT_EQ(result, -EFBIG);
  EXPECT_EQ(tree(), before);
}

}  // namespace
}  // namespace berm::test
