// Rules about hosts, call by call.

#include "private_network.h"

namespace berm::test {
namespace {

using Hosts = PrivateNetwork;
BERM_SUITE(Hosts, with_each_user(both_modes()));

TEST_P(Hosts, OnlyRefusesTheRestAndNamesTheHost) {
  const Listener allowed("192.0.2.1:80"), other_port("192.0.2.1:81"), other("192.0.2.2:80"),
      six("[2001:db8::1]:80");
  policy("network: {only: ['*.allowed.test:80', six.test]}");
  EXPECT_THAT(
      python("reach('www.allowed.test'); reach('six.test'); reach('www.allowed.test', 81); "
             "reach('other.test'); reach('192.0.2.2')"),
      AllOf(Answers("ok ok EACCES EACCES EACCES"), Refuses("connect to www.allowed.test:81: network.only"),
            Refuses(" --host other.test`"), Refuses("192.0.2.2:80")));
  EXPECT_TRUE(allowed.was_reached());
  EXPECT_TRUE(six.was_reached());
  EXPECT_FALSE(other_port.was_reached());
  EXPECT_FALSE(other.was_reached());
  EXPECT_THAT(berm({"log", "--denied", "--json"}), AllOf(Prints("\"other.test\""), Prints("network.only")));
}

TEST_P(Hosts, DenyRefusesANameAndAllowExceptsOne) {
  const Listener allowed("192.0.2.1:80"), other("192.0.2.2:80");
  policy("network: {deny: ['*.tracker.*', '*allowed.test'], allow: [www.allowed.test]}");
  EXPECT_THAT(
      python(
          "reach('ads.tracker.test'); reach('allowed.test'); reach('www.allowed.test'); reach('other.test')"),
      AllOf(Answers("EACCES EACCES ok ok"), Refuses("\"*.tracker.*\"")));
}

TEST_P(Hosts, AnAddressIsTheSameInEverySpelling) {
  const Listener allowed("192.0.2.1:80"), other("192.0.2.2:80"), local("127.0.0.1:80");
  policy("network: {deny: [192.0.2.2/31, 127.0.0.1]}");
  EXPECT_THAT(python("for host in '::ffff:192.0.2.2', '0xc0.0.514', 'other.test', '0.0.0.0', "
                     "'::ffff:192.0.2.1': reach(host)"),
              Answers("EACCES EACCES EACCES EACCES ok"));
  EXPECT_FALSE(other.was_reached());
  EXPECT_FALSE(local.was_reached());
}

TEST_P(Hosts, AnAllowedNameDoesNotOpenADeniedOrLinkLocalAddress) {
  const Listener allowed("192.0.2.1:80"), other("192.0.2.2:80"), linked("169.254.7.7:80");
  policy("extends: base\nnetwork: {only: ['*.test'], deny: [192.0.2.2]}");
  EXPECT_THAT(python("reach('other.test'); reach('linked.test'); reach('allowed.test')"),
              AllOf(Answers("EACCES EACCES ok"), Refuses("its address, 192.0.2.2"), Refuses("link-local")));
  EXPECT_FALSE(linked.was_reached());
}

TEST_P(Hosts, ARefusedNameIsNotEvenLookedUp) {
  const Listener name_server("127.0.0.53:53", SOCK_DGRAM);
  policy("network: {only: [absent.test, localhost]}");
  EXPECT_THAT(python(R"(
attempt(lambda: getaddrinfo("secret.example", 80))
attempt(lambda: gethostbyname_ex("secret.example"))
attempt(lambda: socket(type=SOCK_DGRAM).sendto(b"query", ("127.0.0.53", 53)))
import ctypes
libc = ctypes.CDLL(None)
print(libc.gethostbyname(b"secret.example"), libc.res_query(b"secret.example", 1, 16, ctypes.create_string_buffer(512), 512))
)"),
              AllOf(Answers("EACCES EACCES EACCES 0 -1"), Refuses("direct DNS")));
  EXPECT_FALSE(name_server.was_reached());
  EXPECT_THAT(python("reach('absent.test')"), Answers("unknown"));
  EXPECT_TRUE(name_server.was_reached());
}

TEST_P(Hosts, LookupsAnswerAsTheyDoWithoutBerm) {
  const std::string lookups = R"(
import ctypes
for name in "www.allowed.test", "six.test", "localhost", "192.0.2.9", "::1", None:
    for family in AF_UNSPEC, AF_INET, AF_INET6:
        for flags in 0, AI_CANONNAME, AI_V4MAPPED, AI_PASSIVE, AI_NUMERICHOST:
            attempt(lambda: print(*(each[3:] for each in getaddrinfo(name, 80, family, flags=flags))))
attempt(lambda: getaddrinfo("allowed.test", "no-such-service"))
print(gethostbyname_ex("www.allowed.test")[::2], ctypes.CDLL(None).gethostbyname2(b"six.test", AF_INET6) != 0)
)";
  policy("network: {only: ['*.test']}");
  const Result result = python(lookups);
  EXPECT_THAT(result, Succeeds());
  EXPECT_EQ(result.out, plain(python_command(lookups)).out);
}

TEST_P(Hosts, DatagramsAndFastOpenFollowTheRules) {
  const Listener allowed("192.0.2.1:9", SOCK_DGRAM), other("192.0.2.2:9", SOCK_DGRAM), stream("192.0.2.2:80");
  policy("network: {only: [192.0.2.1]}");
  EXPECT_THAT(python(R"(
for to in ("192.0.2.2", 9), ("192.0.2.1", 9):
    attempt(lambda: socket(type=SOCK_DGRAM).sendto(b"x", to))
    attempt(lambda: socket(type=SOCK_DGRAM).sendmsg([b"x", b"y"], [], 0, to))
    attempt(lambda: socket(type=SOCK_DGRAM).connect(to))
attempt(lambda: socket().sendto(b"x", MSG_FASTOPEN, ("192.0.2.2", 80)))
attempt(lambda: socket().sendmsg([b"x"], [], MSG_FASTOPEN, ("192.0.2.2", 80)))
attempt(lambda: socket(AF_INET, SOCK_RAW, IPPROTO_UDP))
attempt(lambda: socket(AF_PACKET, SOCK_DGRAM))
)"),
              Answers("EACCES EACCES EACCES ok ok ok EACCES EACCES EACCES EACCES"));
  EXPECT_TRUE(allowed.was_reached());
  EXPECT_FALSE(other.was_reached());
  EXPECT_FALSE(stream.was_reached());
}

TEST_P(Hosts, SealedModeRefusesSourceRoutes) {
  if (!sealed()) GTEST_SKIP() << "preload mode does not look at socket options";
  // The options hold only padding, and so would be harmless.
  const std::string routes = R"(
attempt(lambda: socket().setsockopt(IPPROTO_IP, IP_OPTIONS, bytes(4)))
attempt(lambda: socket(type=SOCK_DGRAM).sendmsg([b"x"], [(IPPROTO_IP, IP_RETOPTS, bytes(4))], 0, ("192.0.2.1", 9)))
)";
  EXPECT_THAT(python(routes), Answers("ok ok"));
  policy("network: {only: [192.0.2.1]}");
  EXPECT_THAT(python(routes), Answers("EACCES EACCES"));
}

TEST_P(Hosts, ANameServerOnALinkLocalAddressStaysReachable) {
  const Listener name_server("169.254.7.7:53", SOCK_DGRAM);
  const std::string query =
      R"(attempt(lambda: socket(type=SOCK_DGRAM).sendto(b"query", ("169.254.7.7", 53))))";
  EXPECT_THAT(python(query), Answers("EACCES"));
  const std::string usual = read("/etc/resolv.conf");
  set_name_servers("nameserver 169.254.7.7\n");
  EXPECT_THAT(python(query), Answers("ok"));
  set_name_servers(usual);
  EXPECT_TRUE(name_server.was_reached());
}

TEST_P(Hosts, FastOpenReachesAnAllowedHost) {
  const WebServer server("192.0.2.1:80");
  policy("network: {only: [192.0.2.1]}");
  EXPECT_THAT(python(R"(
s = socket()
s.sendto(b"GET / HTTP/1.0\r\n\r\n", MSG_FASTOPEN, ("192.0.2.1", 80))
print(s.makefile().read()[-5:])
)"),
              Answers("hello"));
}

TEST_P(Hosts, AServerOfTheRunsOwnStaysReachableWithNoNetwork) {
  const Listener outside("127.0.0.1:80");
  policy("network: {only: []}");
  const Result result = python(R"(
server = create_server(("", 8000))
reach("localhost", 8000); reach("127.0.0.1", 8001); reach("127.0.0.1", 80)
sink = socket(type=SOCK_DGRAM)
sink.bind(("127.0.0.1", 8000))
attempt(lambda: socket(type=SOCK_DGRAM).sendto(b"x", ("127.0.0.1", 8000)))
)");
  EXPECT_THAT(result, Answers("ok ECONNREFUSED EACCES ok"));
  EXPECT_THAT(result, AllOf(Refuses("closes the network"), Not(Says("8001"))));
  EXPECT_FALSE(outside.was_reached());
}

TEST_P(Hosts, TheDefaultPolicyRefusesOnlyLinkLocalAndStartsNoProxy) {
  const Listener other("192.0.2.2:80"), linked("169.254.7.7:80"), name_server("127.0.0.53:53", SOCK_DGRAM);
  EXPECT_THAT(python(R"(
reach("other.test"); reach("linked.test")
attempt(lambda: socket().sendmsg([b"x"], [], MSG_FASTOPEN, ("169.254.7.7", 80)))
attempt(lambda: socket(type=SOCK_DGRAM).sendto(b"query", ("127.0.0.53", 53)))
print(os.getenv("https_proxy"))
)"),
              AllOf(Answers("ok EACCES EACCES ok None"), Refuses("linked.test:80")));
  EXPECT_TRUE(name_server.was_reached());
  EXPECT_FALSE(linked.was_reached());
  EXPECT_THAT(berm({"log", "--json"}), Prints("other.test:80"));
}

TEST_P(Hosts, ConnectsBlockOrNotAsTheSocketSays) {
  // A listener whose queue is full leaves a connect waiting.
  const Listener open("192.0.2.1:80"), full("192.0.2.1:81");
  ASSERT_EQ(listen(full.fd(), 0), 0);
  EXPECT_THAT(python(R"(
import select, signal, threading
reach("192.0.2.1", 81)
quick = socket()
quick.setblocking(False)
attempt(lambda: quick.connect(("192.0.2.1", 81)))
threading.Thread(target=lambda: socket().connect(("192.0.2.1", 81)), daemon=True).start()
def interrupt(*_):
    raise InterruptedError(errno.EINTR, "")
signal.signal(signal.SIGALRM, interrupt)
signal.setitimer(signal.ITIMER_REAL, 0.2)
attempt(lambda: (socket().connect(("192.0.2.1", 81)), signal.pause()))
reach("192.0.2.1", 80)
reach("192.0.2.1", 82)
)"),
              Answers("ok EINPROGRESS EINTR ok ECONNREFUSED"));
}

TEST_P(Hosts, AGrantOpensAHostForALiveRun) {
  const Listener other("192.0.2.2:80");
  policy("network: {only: []}");
  Child agent = start(wrapped(python_command("reach('other.test'); input(); reach('other.test')")));
  ASSERT_TRUE(agent.wait_for_output("EACCES"));
  EXPECT_THAT(berm({"grant", "--host", "http://other.test"}), AllOf(Fails(), Says("not a URL")));
  EXPECT_THAT(berm({"grant", "--host", "other.test"}), Succeeds());
  agent.feed("\n");
  EXPECT_THAT(agent.finish(), Answers("EACCES ok"));
}

TEST_P(Hosts, ObservingRefusesNothingAndRecordsTheName) {
  const Listener other("192.0.2.2:80");
  policy("network: {only: []}");
  EXPECT_THAT(python("reach('other.test')", {"--observe"}), Answers("ok"));
  EXPECT_THAT(berm({"log", "--json"}), AllOf(Prints("would_deny"), Prints("other.test:80")));
}

}  // namespace
}  // namespace berm::test
