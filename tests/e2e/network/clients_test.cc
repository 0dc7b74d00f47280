// Real clients, directly and through the built-in proxy.

#include "private_network.h"

namespace berm::test {
namespace {

class Clients : public PrivateNetwork {
 protected:
  void SetUp() override {
    PrivateNetwork::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    allowed.emplace("192.0.2.1:80");
    other.emplace("192.0.2.2:80");
    policy("network: {only: [allowed.test]}");
  }

  void TearDown() override {
    if (other) {
      EXPECT_FALSE(other->was_reached());
    }
  }

  // `command` takes a URL as its last word.
  void expect_only_the_allowed_host(const Words& command) {
    EXPECT_THAT(run(command + Words{"http://allowed.test/"}), AllOf(Succeeds(), Prints("hello")));
    EXPECT_THAT(run(command + Words{"http://other.test/"}), AllOf(Fails(), Refuses("other.test")));
  }

  std::optional<WebServer> allowed;
  std::optional<Listener> other;
};
BERM_SUITE(Clients, both_modes());

TEST_P(Clients, CurlWorksThroughTheProxyAndWithoutIt) {
  expect_only_the_allowed_host({"curl", "-fsS"});
  expect_only_the_allowed_host({"curl", "-fsS", "--proxytunnel"});
  expect_only_the_allowed_host({"curl", "-fsS", "--noproxy", "*"});
}

TEST_P(Clients, PythonWorks) {
  expect_only_the_allowed_host(
      {"python3", "-B", "-c", "import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read())"});
}

TEST_P(Clients, NodesFetchWorksThoughItIgnoresTheProxy) {
  expect_only_the_allowed_host(
      {"node", "-e", "fetch(process.argv[1]).then(r => r.text()).then(console.log)"});
}

TEST_P(Clients, StaticBusyboxWorksThroughTheProxy) {
  expect_only_the_allowed_host({"busybox", "wget", "-qO-"});
  if (sealed()) {
    EXPECT_THAT(run({"busybox", "wget", "-Y", "off", "-qO-", "http://192.0.2.2/"}),
                AllOf(Fails(), Refuses("192.0.2.2:80")));
  }
}

TEST_P(Clients, AStaticGoProgramWorksThroughTheProxy) {
  const std::string fetch = test_program("go_fetch");
  if (!exists(fetch)) GTEST_SKIP() << "Go was not installed when the tests were configured";
  expect_only_the_allowed_host({fetch});
  if (sealed()) {
    EXPECT_THAT(run({"env", "no_proxy=*", "NO_PROXY=*", fetch, "http://192.0.2.2/"}),
                AllOf(Fails(), Refuses("192.0.2.2:80")));
    const Listener name_server("127.0.0.53:53", SOCK_DGRAM);
    EXPECT_THAT(run({"env", "no_proxy=*", "NO_PROXY=*", fetch, "http://secret.example/"}),
                AllOf(Fails(), Refuses("direct DNS")));
    EXPECT_FALSE(name_server.was_reached());
  }
}

TEST_P(Clients, SshReachesAnAllowedName) {
  const Listener closed("192.0.2.1:22");
  const Words ssh{"ssh", "-F", "/dev/null", "-v", "-o", "ConnectTimeout=1"};
  EXPECT_THAT(run(ssh + Words{"allowed.test"}), Says("Connection established"));
  EXPECT_THAT(run(ssh + Words{"-p", "80", "other.test"}), Refuses("other.test"));
}

TEST_P(Clients, GitClonesOverHttp) {
  write("~/source/file");
  ASSERT_THAT(
      plain_shell(
          "cd ~/source && git init -q && git add . && git commit -qm Start && git update-server-info"),
      Succeeds());
  const WebServer server("192.0.2.1:8080", path("~/source"));
  EXPECT_THAT(run({"git", "clone", "-q", "http://allowed.test:8080/.git", "copy"}), Exits(0));
  EXPECT_EQ(read("copy/file"), "original\n");
  EXPECT_THAT(run({"git", "ls-remote", "http://other.test/.git"}), AllOf(Fails(), Refuses("other.test")));
}

TEST_P(Clients, TheProxyCarriesLargeBodiesBothWays) {
  std::string body;
  for (int line = 0; body.size() < 4'000'000; ++line) body += std::to_string(line) + "\n";
  write("body", body);
  for (const char* way : {"--no-proxytunnel", "--proxytunnel"}) {
    EXPECT_TRUE(
        run({"curl", "-fsS", way, "-H", "Expect:", "--data-binary", "@body", "http://allowed.test/"}).out ==
        "hello" + body)
        << way;
  }
}

TEST_P(Clients, TheProxyRefusesWhatIsMalformedEndlessOrStalled) {
  EXPECT_THAT(python(R"(
port = int(os.environ["http_proxy"].rsplit(":", 1)[1])
start = b"GET http://allowed.test/ HTTP/1.1\r\n"
stalled = create_connection(("127.0.0.1", port))
stalled.sendall(start)
for request in b"\x16\x03\x01", start + b"A: b\r\n" * 100_000, b"CONNECT allowed.test:81 HTTP/1.1\r\n\r\n", start + b"\r\n":
    client = create_connection(("127.0.0.1", port))
    client.sendall(request)
    print(client.recv(12)[9:].decode())
print(stalled.recv(12)[9:].decode())
)"),
              Answers("400 400 502 200 408"));
}

TEST_P(Clients, TheProxyChecksWhereAnAllowedNameLeads) {
  const Listener linked("169.254.7.7:80");
  policy("extends: base\nnetwork: {only: [linked.test]}");
  EXPECT_THAT(run({"curl", "-sS", "http://linked.test/"}),
              AllOf(Prints("link-local"), Refuses("link-local")));
  EXPECT_FALSE(linked.was_reached());
}

TEST_P(Clients, TheProxyServesNobodyOutsideTheRun) {
  Child agent = start(wrapped({"sh", "-c", "echo $http_proxy; read line"}));
  ASSERT_TRUE(agent.wait_for_output("\n"));
  EXPECT_THAT(plain({"curl", "-sS", "-x", agent.so_far().lines().at(0), "http://allowed.test/"}),
              Prints("its own run"));
  EXPECT_THAT(allowed->requests(), IsEmpty());
}

TEST_P(Clients, TheUsersOwnProxyIsFollowedButNotOpened) {
  const WebServer upstream("127.0.0.1:3128");
  set_env("http_proxy", "http://user:secret@127.0.0.1:3128");
  set_env("https_proxy", "http://user:secret@127.0.0.1:3128");
  set_env("no_proxy", "allowed.test");
  policy("network: {only: [allowed.test, far.example]}");
  EXPECT_THAT(
      run_shell("for way in --no-proxytunnel --proxytunnel; do curl -fsS $way http://far.example/; done; "
                "curl -fsS http://allowed.test/; env | grep secret"),
      Answers("hellohellohello"));
  EXPECT_THAT(upstream.requests(),
              ElementsAre(AllOf(StartsWith("GET http://far.example/ "), HasSubstr("Basic dXNlcjpzZWNyZXQ=")),
                          AllOf(StartsWith("CONNECT far.example:80 "), HasSubstr("Basic dXNlcjpzZWNyZXQ=")),
                          StartsWith("GET / ")));
  EXPECT_THAT(allowed->requests(), SizeIs(1));

  EXPECT_THAT(run({"curl", "-fsS", "http://other.test/"}), Refuses("other.test"));
  EXPECT_THAT(run({"curl", "-fsS", "-x", "127.0.0.1:3128", "http://other.test/"}), Refuses("127.0.0.1:3128"));
  EXPECT_THAT(run({"curl", "-fsS", "--proxytunnel", "http://far.example:25/"}), AllOf(Fails(), Says("502")));
  EXPECT_THAT(upstream.requests(), SizeIs(4));
}

}  // namespace
}  // namespace berm::test
