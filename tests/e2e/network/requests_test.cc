#include <csignal>

#include "launcher/base/processes/process.h"
#include "tests/e2e/network/api_server.h"

namespace berm::test {
namespace {

class Requests : public ApiServer {
 protected:
  Requests() { policy(kRules); }

  static constexpr const char* kRules = R"(
http:
  deny: ["DELETE allowed.test/v1/**", "* localhost:4000/admin/**", "DELETE six.test"]
  allow: ["DELETE allowed.test/v1/drafts/*"]
)";
};
BERM_SUITE(Requests, both_modes());

TEST_P(Requests, ARefusalIsAReplyThatSaysWhy) {
  for (const char* url :
       {"https://allowed.test/v1/users/7", "http://allowed.test/v1/users/7", "http://localhost:4000/admin",
        "http://127.0.0.1:4000/admin/x", "https://six.test/"}) {
    EXPECT_THAT(run({"curl", "-sS", "-i", "-X", "DELETE", url}),
                AllOf(Prints("HTTP/1.1 403"), Prints("berm: refused request DELETE "), Refuses("http.deny")))
        << url;
  }
  EXPECT_THAT(served(), IsEmpty());
  const Json event = events("request").at(0);
  EXPECT_EQ((Json{event["method"], event["target"], event["path"], event["verdict"]}.dump()),
            R"(["DELETE","six.test:443","/","denied"])");
}

TEST_P(Requests, WhatNoRuleRefusesArrivesUnchanged) {
  ASSERT_THAT(plain_shell("head -c 3000000 /dev/urandom > big"), Exits(0));
  EXPECT_THAT(
      run_shell(R"(set -e; url=https://allowed.test/v1
      curl -fsS -X DELETE "$url/drafts/3?q=1" "$url/drafts/4" -w '%{num_connects} connects\n'
      curl -fsS -H 'X-Reply: big' -H 'X-Gzip: 1' --compressed $url/big | cmp - big
      curl -fsS -T - $url/up < big | tail -c 3000000 | cmp - big
      curl -fsS -I $url/head; curl -fsS -H 'X-Drip: 1' $url/drip)"),
      AllOf(Succeeds(), Prints("DELETE /v1/drafts/3?q=1"), Prints("0 connects"), Prints("GET /v1/drip")));
  const std::vector<Json> requests = events("request");
  ASSERT_THAT(requests, SizeIs(6));
  EXPECT_EQ(requests[0]["path"], "/v1/drafts/3");
  EXPECT_EQ(requests[0]["status"], 200);
}

TEST_P(Requests, ARuleHoldsHoweverThePathOrMethodIsSpelled) {
  for (const char* how :
       {"-X DELETE https://allowed.test//v1/./x/", "-X DELETE https://allowed.test/a/../%76%31/x",
        "-X DELETE -H 'Host: ALLOWED.test.' http://192.0.2.1/V1/x",
        "-X DELETE https://allowed.test/v1/drafts/..%2fusers",
        "-X DELETE https://allowed.test/v1/x/../drafts/1", "-X delete 'https://allowed.test/v1;a=b/x'",
        "-d x -H 'X-HTTP-Method-Override: DELETE' https://allowed.test/v1/x",
        "-X DELETE -H 'Host: elsewhere.test' https://allowed.test/v1/x",
        "-X DELETE -H 'Host: allowed.test' http://192.0.2.1/v1/x",
        "-X DELETE --resolve allowed.test:443:192.0.2.1 https://allowed.test/v1/x"}) {
    EXPECT_THAT(run_shell(std::string("curl -sS --path-as-is ") + how), Prints("berm: refused request"))
        << how;
  }
  EXPECT_THAT(served(), IsEmpty());
}

TEST_P(Requests, EachKindOfClientTrustsTheProxyAndIsJudged) {
  policy("http: {deny: [\"GET allowed.test/secret\"]}");
  Words clients = {"python3 -c 'import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read())'",
                   "wget -qO-", "node -e 'fetch(process.argv[1]).then(r => r.text()).then(console.log)'"};
  if (sealed() && access(test_program("go_fetch").c_str(), X_OK) == 0)
    clients.push_back(test_program("go_fetch"));
  for (const std::string& client : clients) {
    EXPECT_THAT(run_shell(client + " https://allowed.test/open"), Succeeds()) << client;
    EXPECT_THAT(run_shell(client + " https://allowed.test/secret"), Refuses("http.deny")) << client;
  }
  EXPECT_THAT(served(), SizeIs(clients.size()));
}

TEST_P(Requests, OtherHostsAreNotOpened) {
  const std::string strictly = "curl -fsS --cacert ~/server.pem ";
  EXPECT_THAT(run_shell(strictly + "-w '%{remote_ip}' https://other.test/"),
              AllOf(Succeeds(), Prints("192.0.2.2")));
  // One that shares the address, and one whose name berm learns only from the client's hello.
  EXPECT_THAT(run_shell("getent hosts allowed.test; " + strictly + "-X DELETE https://www.allowed.test/v1/x"),
              Succeeds());
  EXPECT_THAT(run_shell(strictly + "--resolve other.test:443:192.0.2.2 https://other.test/"), Succeeds());
  EXPECT_THAT(events("request"), IsEmpty());
}

TEST_P(Requests, ThePlainFailuresOfAConnectionStayAsTheyAre) {
  EXPECT_THAT(python(R"(attempt(lambda: create_connection(("allowed.test", 8080))))"),
              Answers("ECONNREFUSED"));
  const Listener other("192.0.2.1:6000");
  Child client = start(wrapped(python_command(R"(
s = create_connection(("allowed.test", 6000)); s.sendall(b"\0not http"); print(s.recv(9)))")));
  Fd accepted;
  ASSERT_TRUE(
      wait_until([&] { return static_cast<bool>(accepted = Fd(accept(other.fd(), nullptr, nullptr))); }));
  char bytes[9];
  ASSERT_EQ(recv(accepted.get(), bytes, sizeof bytes, MSG_WAITALL), 9);
  send(accepted.get(), bytes, sizeof bytes, 0);
  EXPECT_THAT(client.finish(), Prints("not http"));
}

TEST_P(Requests, TheClientsHandshakeIsAnsweredBeforeTheServersHasEnded) {
  const Listener silent("192.0.2.1:6000");
  EXPECT_THAT(python(R"(
import ssl
plain = create_connection(("allowed.test", 6000), timeout=8)
print(ssl.create_default_context().wrap_socket(plain, server_hostname="allowed.test").version()))"),
              Answers("TLSv1.3"));
}

TEST_P(Requests, AServerThatDoesNotSpeakTlsIsAReplyThatSaysWhy) {
  const Listener other("192.0.2.1:6000");
  Child client = start(wrapped({"curl", "-sS", "https://allowed.test:6000/"}));
  Fd accepted;
  ASSERT_TRUE(
      wait_until([&] { return static_cast<bool>(accepted = Fd(accept(other.fd(), nullptr, nullptr))); }));
  char hello = 0;
  ASSERT_EQ(recv(accepted.get(), &hello, 1, 0), 1);
  const std::string_view banner = "220 mail is spoken here\r\n";
  send(accepted.get(), banner.data(), banner.size(), 0);
  EXPECT_THAT(client.finish(), Prints("cannot reach allowed.test: the TLS handshake failed: "));
}

TEST_P(Requests, AServerThatTheUserWouldNotTrustIsNotReached) {
  unset_env("SSL_CERT_FILE");
  EXPECT_THAT(run({"curl", "-sS", "https://allowed.test/"}), Prints("certificate is not trusted"));
  set_env("NODE_EXTRA_CA_CERTS", path("~/server.pem"));
  policy("http: {deny: [\"DELETE *.test\"]}");
  EXPECT_THAT(run({"curl", "-sS", "https://ads.tracker.test/"}), Prints("hostname mismatch"));
  EXPECT_THAT(served(), IsEmpty());
  EXPECT_THAT(run({"curl", "-fsS", "https://allowed.test/"}), Succeeds());
}

TEST_P(Requests, TheAuthorityIsForTheOpenedHostsAloneAndItsKeyIsNowhere) {
  const Result result =
      run_shell("openssl x509 -noout -ext nameConstraints < $SSL_CERT_FILE; grep -rl PRIVATE $TMPDIR");
  EXPECT_THAT(result, AllOf(Prints("critical"), Prints("DNS:allowed.test"), Not(Prints("other.test")),
                            Not(Prints(".pem"))));
}

TEST_P(Requests, RulesHoldThroughTheProxyVariablesAndTheUsersOwnProxy) {
  policy(std::string(kRules) + "network: {only: [allowed.test]}");
  for (const char* url : {"https://allowed.test/v1/x", "http://allowed.test/v1/x"}) {
    EXPECT_THAT(run({"curl", "-sS", "-X", "DELETE", url}), Prints("http.deny"));
    EXPECT_THAT(run({"curl", "-sS", "--noproxy", "*", "-X", "DELETE", url}), Prints("http.deny"));
    EXPECT_THAT(run({"curl", "-fsS", url}), Succeeds());
  }
  policy(kRules);
  const WebServer upstream("192.0.2.2:3128");
  set_env("http_proxy", "http://192.0.2.2:3128");
  EXPECT_THAT(run_shell("curl -sS -X DELETE http://allowed.test/v1/x"), Prints("http.deny"));
  EXPECT_THAT(run_shell("curl -sS -x 192.0.2.2:3128 -X DELETE http://allowed.test/v1/x"),
              Prints("http.deny"));
  EXPECT_THAT(run_shell("curl -sS http://allowed.test/v1/x"), Prints("hello"));
  EXPECT_THAT(upstream.requests(), ElementsAre(StartsWith("GET http://allowed.test/v1/x")));
}

TEST_P(Requests, AHeldRequestGoesOnlyAfterAYes) {
  const std::string rules = "http: {ask: [\"POST allowed.test/v1/charges\"]}\n";
  const Words charge = {"curl", "-sS", "--json", "{}", "https://allowed.test/v1/charges"};
  policy(rules + answering(false));
  EXPECT_THAT(run(charge), Prints("needs a person's approval"));
  EXPECT_THAT(served(), IsEmpty());
  EXPECT_THAT(read("~/asked"), HasSubstr("POST allowed.test:443/v1/charges"));
  policy(rules + answering(true));
  EXPECT_THAT(run(charge), Succeeds());
  EXPECT_THAT(served(), SizeIs(1));
}

TEST_P(Requests, TheKindsOfApprovalHoldFormsMailAndPayments) {
  policy("approval.ask: [form_submission, send_email, purchase]\n" + answering(false));
  EXPECT_THAT(run({"curl", "-sS", "-d", "a=b", "https://other.test/form"}), Refuses("form_submission"));
  EXPECT_THAT(run({"curl", "-sS", "-F", "a=b", "http://localhost:4000/"}), Refuses("form_submission"));
  EXPECT_THAT(python(R"(attempt(lambda: create_connection(("other.test", 587))))"), Refuses("send_email"));
  EXPECT_THAT(served(), IsEmpty());
  EXPECT_THAT(run({"curl", "-fsS", "--json", "{}", "https://other.test/api"}), Succeeds());
  const auto explain = [this](const char* method, const char* url) {
    return berm({"policy", "explain", "-p", policy_path(), "--text", "request", method, url});
  };
  EXPECT_THAT(explain("POST", "api.stripe.com/v1/payment_intents/pi_1/confirm"), Prints(": held"));
  EXPECT_THAT(explain("POST", "https://api.sendgrid.com/v3/mail/send"), Prints(": held"));
  EXPECT_THAT(explain("GET", "api.stripe.com/v1/charges"), Prints(": allowed"));
}

TEST_P(Requests, DownloadsAreRefusedAndPagesAreNot) {
  policy("http: {block_downloads_from: [\"*.allowed.test\"]}");
  EXPECT_THAT(run_shell("curl -fsS -o got -H 'X-Type: application/zip' https://www.allowed.test/a.zip"),
              AllOf(Fails(), Refuses("http.block_downloads_from")));
  EXPECT_FALSE(exists("got"));
  EXPECT_THAT(run_shell("curl -fsS https://www.allowed.test/"), Succeeds());
  EXPECT_THAT(run_shell("curl -fsS -H 'X-Type: application/zip' https://other.test/a.zip"), Succeeds());
}

TEST_P(Requests, MalformedOrOversizedOnesAreRefusedAndReachNobody) {
  EXPECT_THAT(python(R"(
for request in (b"DELETE /v1/x\r\n\r\n", b"GET / HTTP/1.1\r\nA: " + b"a" * 70000,
                b"POST / HTTP/1.1\r\nContent-Length: 4\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
                b"DELETE http://allowed.test/v1/x HTTP/1.1\r\n\r\n", b"DELETE\t/v1/x HTTP/1.1\r\n\r\n"):
    s = create_connection(("allowed.test", 80)); s.sendall(request); print(s.recv(12).decode()[-3:]))"),
              Answers("400 400 400 400 400"));
  EXPECT_THAT(served(), IsEmpty());
}

TEST_P(Requests, AnOddMethodIsStillHttp) {
  EXPECT_THAT(run_shell("curl -sS -X 'M1.x' http://localhost:4000/admin"), Refuses("http.deny"));
  EXPECT_THAT(served(), IsEmpty());
}

TEST_P(Requests, AServerThatHangsUpIsSeenToHangUp) {
  constexpr int kEmptyReply = 52;
  EXPECT_THAT(run_shell("curl -sS -H 'X-Reply: absent' https://allowed.test/"), Exits(kEmptyReply));
}

TEST_P(Requests, IfTheProxyDiesItsHostsAreRefusedAndTheRunGoesOn) {
  Child shell = start(wrapped({"sh", "-c", R"(echo ready; read -r line
      curl -sS https://allowed.test/; curl -fsS https://other.test/ && echo done)"}));
  ASSERT_TRUE(shell.wait_for_output("ready"));
  pid_t proxy = 0;
  for (const pid_t pid : descendants_of(shell.pid())) {
    if (process_info(pid).value().name == "berm-proxy") proxy = pid;
  }
  ASSERT_NE(proxy, 0);
  const pid_t keeper = process_info(proxy).value().parent;
  kill(proxy, SIGKILL);
  ASSERT_TRUE(wait_until([keeper] { return !is_alive(keeper); }));
  shell.feed("\n");
  EXPECT_THAT(shell.finish(), AllOf(Exits(0), Refuses("proxy"), Prints("done")));
  EXPECT_THAT(served(), SizeIs(1));
}

TEST_P(Requests, ARunThatNamesNoHostHasNoProxy) {
  policy("network: {only: [allowed.test]}");
  Child shell = start(wrapped({"sh", "-c", "echo \"ready $NODE_EXTRA_CA_CERTS.\"; read -r line"}));
  ASSERT_TRUE(shell.wait_for_output("ready ."));
  for (const pid_t pid : descendants_of(shell.pid())) EXPECT_NE(process_info(pid).value().name, "berm-proxy");
}

}  // namespace
}  // namespace berm::test
