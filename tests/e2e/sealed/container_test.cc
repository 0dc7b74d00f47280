// Sealed mode where descriptors cannot be copied.

#include "tests/harness/end_to_end.h"
#include "tests/harness/ports.h"

namespace berm::test {
namespace {

class InDocker : public EndToEnd {
 protected:
  Result contained(const Words& command, const Words& options = {}) const {
    return plain(Words{"as_in_docker"} + wrapped(command, options));
  }
};
BERM_SUITE(InDocker, with_each_user(sealed_only()));

TEST_P(InDocker, AStaticProgramIsHeldToItsBudgetAndUndone) {
  write_files("f", 3);
  const auto before = tree();
  EXPECT_THAT(contained({"busybox", "rm", "f1", "f2", "f3"}, {"--set", "budget.max_deletes=2"}),
              Refuses("budget.max_deletes"));
  EXPECT_THAT(list(), ElementsAre("f3"));
  EXPECT_THAT(berm({"undo"}), Exits(0));
  EXPECT_EQ(tree(), before);
}

TEST_P(InDocker, ChangesThroughADescriptorAreJudged) {
  write("mine");
  write("~/other");
  const std::string program =
      "import os, sys; fd = os.open(sys.argv[1], os.O_RDONLY); os.fchmod(fd, 0o600); os.utime(fd, (1, 2))";
  EXPECT_THAT(contained({"python3", "-c", program, "mine"}), Succeeds());
  EXPECT_EQ(plain({"stat", "-c", "%a %Y", "mine"}).answers(), "600 2");
  EXPECT_THAT(contained({"python3", "-c", program, path("~/other")}), Refuses());
  EXPECT_EQ(mode_of("~/other"), 0644U);
}

TEST_P(InDocker, SocketsWorkAndAreJudged) {
  const std::string port = free_port();
  Child server = start({"python3", "-m", "http.server", "-b", "127.0.0.1", port});
  ASSERT_TRUE(wait_until([&] { return is_listening(port); }));
  const Words fetch = {"curl", "-sS", "http://127.0.0.1:" + port + "/"};
  EXPECT_THAT(contained(fetch), Prints("Directory listing"));
  EXPECT_THAT(contained(fetch, {"--set", "network.only=[]"}), Refuses("network.only"));
  EXPECT_THAT(contained(fetch, {"--set", "http.deny=GET 127.0.0.1:" + port}),
              Prints("berm: refused request"));
  EXPECT_THAT(contained({"python3", "-c", R"(
from socket import *
server, client = socket(AF_UNIX), socket(AF_UNIX)
server.bind("here"); server.listen(); client.connect("here"); client.sendmsg([b"hello"])
print(server.accept()[0].recv(9))
)"},
                        {"--set", "network.only=[]"}),
              AllOf(Succeeds(), Prints("hello")));
}

TEST_P(InDocker, DoctorNamesWhatIsWeaker) {
  EXPECT_THAT(plain({"as_in_docker", "berm", "doctor"}), AllOf(Exits(0), Prints("pidfd_getfd")));
  EXPECT_THAT(berm({"doctor"}), Not(Prints("pidfd_getfd")));
}

}  // namespace
}  // namespace berm::test
