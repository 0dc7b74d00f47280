// Unix sockets, inside the run and outside it.

#include <sys/stat.h>

#include "policy/support/files.h"
#include "private_network.h"

namespace berm::test {
namespace {

using Sockets = PrivateNetwork;
BERM_SUITE(Sockets, with_each_user(both_modes()));

TEST_P(Sockets, OneOutsideTheRunIsRefusedByAnyNameUnlessListed) {
  const Listener daemon(path("~/daemon.sock")), agent(path("~/agent.sock")), bus("@bus"), display("@display");
  make_symlink(path("~/daemon.sock"), "alias");
  policy("network: {sockets: [~/agent.sock, '@disp*']}");
  EXPECT_THAT(python("for name in '../home/daemon.sock', 'alias', '\\0bus', '../home/agent.sock', "
                     "'\\0display': reach_unix(name)"),
              AllOf(Answers("EACCES EACCES EACCES ok ok"), Refuses("daemon.sock"), Refuses("--socket @bus")));
  EXPECT_FALSE(daemon.was_reached());
  EXPECT_FALSE(bus.was_reached());
  EXPECT_TRUE(agent.was_reached());
}

TEST_P(Sockets, OneInTmpPassesForADatabasesOnlyIfItsServerNamedItSo) {
  const std::string real = "/tmp/.s.PGSQL.1" + std::to_string(getpid()), renamed = real + "0";
  const Listener database(real), other(path("other.sock"));
  ASSERT_EQ(rename(path("other.sock").c_str(), renamed.c_str()), 0);
  policy("extends: databases");
  EXPECT_THAT(python("for name in '" + real + "', '" + renamed + "': reach_unix(name)"),
              AllOf(Answers("ok EACCES"), Refuses("its server gave it another")));
  EXPECT_FALSE(other.was_reached());
  for (const std::string& name : {real, renamed}) unlink(name.c_str());
}

TEST_P(Sockets, ThoseMadeInsideWork) {
  EXPECT_THAT(python(R"(
for name in "here.sock", os.getcwd() + "/whole.sock", os.environ["TMPDIR"] + "/there.sock", "\0abstract":
    server = socket(AF_UNIX)
    server.bind(name)
    server.listen()
    reach_unix(name)
    print(os.fsdecode(server.getsockname()) == name)
)"),
              AllOf(Succeeds(), Answers("ok True ok True ok True ok True")));
}

TEST_P(Sockets, ErrorsThatWouldComeAnywayStayAsTheyAre) {
  (void)Listener(path("stale.sock"));
  write("file", "", 0666);
  EXPECT_THAT(python("for name in 'absent', 'stale.sock', 'file', '\\0absent': reach_unix(name)"),
              AllOf(Succeeds(), Answers("ENOENT ECONNREFUSED ECONNREFUSED ECONNREFUSED")));
}

TEST_P(Sockets, ADatagramToOneOutsideIsRefused) {
  const Listener outside(path("~/log.sock"), SOCK_DGRAM);
  for (const char* yaml : {"extends: standard", "network: {only: []}"}) {
    policy(yaml);
    EXPECT_THAT(python(R"(
inside = socket(AF_UNIX, SOCK_DGRAM)
inside.bind("inside.sock")
for name in "../home/log.sock", "inside.sock":
    attempt(lambda: socket(AF_UNIX, SOCK_DGRAM).sendto(b"x", name))
    attempt(lambda: socket(AF_UNIX, SOCK_DGRAM).sendmsg([b"x"], [], 0, name))
os.remove("inside.sock")
)"),
                Answers("EACCES EACCES ok ok"))
        << yaml;
  }
  EXPECT_FALSE(outside.was_reached());
}

TEST_P(Sockets, PairsCarryDescriptorsAndLongMessagesWhileHostsAreRestricted) {
  policy("network: {only: []}");
  EXPECT_THAT(python(R"(
import threading
near, far = socketpair()
out, into = os.pipe()
send_fds(near, [b"x"], [into])
os.write(recv_fds(far, 1, 1)[1][0], b"passed")
print(os.read(out, 9).decode())
parts = [os.urandom(700_000) for _ in range(3)]
threading.Thread(target=lambda: (near.sendmsg(parts, [], MSG_NOSIGNAL), near.close())).start()
print(far.makefile("rb").read() == b"".join(parts))
attempt(lambda: far.sendmsg([b"x", b"y"], [], MSG_NOSIGNAL))
)"),
              AllOf(Succeeds(), Answers("passed True EPIPE")));
}

TEST_P(Sockets, SendmmsgStopsAtTheFirstRefusal) {
  const Listener allowed("192.0.2.1:9", SOCK_DGRAM), other("192.0.2.2:9", SOCK_DGRAM);
  policy("network: {only: [192.0.2.1]}");
  // The last address is AF_UNSPEC, which IPv4 datagrams take for AF_INET.
  EXPECT_THAT(python(R"(
import ctypes, struct
kept = []
def at(data):
    kept.append(ctypes.create_string_buffer(data))
    return ctypes.addressof(kept[-1])
def message(family, host):
    name = struct.pack("H", family) + b"\0\x09" + inet_aton(host) + bytes(8)
    return struct.pack("PIPLPLi4xI4x", at(name), 16, at(struct.pack("PL", at(b"abc"), 3)), 1, 0, 0, 0, 0)
s = socket(type=SOCK_DGRAM)
for batch in [(AF_INET, "192.0.2.1"), (AF_INET, "192.0.2.2")], [(AF_UNSPEC, "192.0.2.2")]:
    messages = ctypes.create_string_buffer(b"".join(message(*each) for each in batch))
    print(ctypes.CDLL(None).sendmmsg(s.fileno(), messages, len(batch), 0), messages.raw[56])
)"),
              Answers("1 3 -1 0"));
  EXPECT_TRUE(allowed.was_reached());
  EXPECT_FALSE(other.was_reached());
}

TEST_P(Sockets, LibcsOwnProbesMakeNoNoise) {
  make_directories("/run/nscd", 0755);
  unlink("/run/nscd/socket");
  const Listener cache("/run/nscd/socket");
  policy("network: {only: []}");
  EXPECT_THAT(python("reach_unix('/run/nscd/socket')"), AllOf(Succeeds(), Answers("EACCES")));
  EXPECT_THAT(berm({"log", "--json"}), Not(Prints("\"action\":\"connect\"")));
  unlink("/run/nscd/socket");
}

TEST_P(Sockets, ARunReachesItsOwnSupervisorAndNoOther) {
  Child other = start(wrapped({"sh", "-c", "echo $BERM_RUN; read line"}));
  ASSERT_TRUE(other.wait_for_output("\n"));
  set_env("OTHER", other.so_far().lines().at(0));
  policy("network: {sockets: [/]}");
  EXPECT_THAT(python("for run in 'BERM_RUN', 'OTHER': reach_unix(os.environ[run] + '/control')"),
              AllOf(Answers("ok EACCES"), Refuses("berm's own")));
}

TEST_P(Sockets, TheSshPresetAndAGrantEachOpenOne) {
  const Listener agent(path("~/agent.sock")), daemon(path("~/daemon.sock"));
  set_env("SSH_AUTH_SOCK", path("~/agent.sock"));
  policy("extends: [standard, ssh]");
  Child run =
      start(wrapped(python_command("reach_unix('../home/agent.sock'); reach_unix('../home/daemon.sock'); "
                                   "input(); reach_unix('../home/daemon.sock')")));
  ASSERT_TRUE(run.wait_for_output("EACCES"));
  EXPECT_THAT(berm({"grant", "--socket", path("~/daemon.sock")}), Succeeds());
  run.feed("\n");
  EXPECT_THAT(run.finish(), Answers("ok EACCES ok"));
}

}  // namespace
}  // namespace berm::test
