#include "policy/support/encodings.h"
#include "tests/e2e/network/api_server.h"

namespace berm::test {
namespace {

constexpr const char* kToken = "sk-test-Dummy0/Token1+ForTests2";

class Tokens : public ApiServer {
 protected:
  Tokens() {
    set_env("BILLING_KEY", kToken);
    policy("credentials: {tokens: [{env: BILLING_KEY, hosts: [allowed.test]}]}");
  }

  std::string authorization() const { return served().back()["headers"].value("authorization", ""); }
};
BERM_SUITE(Tokens, both_modes());

TEST_P(Tokens, TheRunHasAStandInOfTheSameShapeEverywhere) {
  set_env("DATABASE_URL", std::string("x://u:") + kToken + "@h");
  const Result result = run_shell("echo $BILLING_KEY; env; cat /proc/$PPID/environ /proc/self/environ");
  EXPECT_THAT(result.lines().at(0),
              testing::MatchesRegex("sk-test-[A-Za-z0-9]{6}/[A-Za-z0-9]{6}\\+[A-Za-z0-9]{9}"));
  EXPECT_THAT(result, AllOf(Prints("x://u:" + result.lines().at(0) + "@h"), Not(Prints(kToken))));
}

TEST_P(Tokens, ItsOwnHostGetsTheTokenAndNoReplyBringsItBack) {
  for (const char* how :
       {"", "-H 'X-Gzip: 1'", "-H 'X-Drip: 1'", "-H 'X-Drip: 1' -H 'X-Gzip: 1' --http1.1"}) {
    const Result result = run_shell(std::string("echo $BILLING_KEY; curl -fsS -i --compressed ") + how +
                                    " -H \"Authorization: Bearer $BILLING_KEY\" https://allowed.test/");
    EXPECT_EQ(authorization(), std::string("Bearer ") + kToken) << how;
    const std::string echo = "Bearer " + result.lines().at(0);
    EXPECT_THAT(result, AllOf(Succeeds(), Prints("X-Saw: " + echo), Prints("Authorization: " + echo),
                              Not(Prints(kToken))));
  }
  EXPECT_THAT(plain({"grep", "-rlF", kToken, state()}), Exits(1));
}

TEST_P(Tokens, AlsoInBasicAuthorizationAndInAQuery) {
  const Result result = run_shell(
      "curl -fsS -i -G -u \"me:$BILLING_KEY\" --data-urlencode \"key=$BILLING_KEY\" https://allowed.test/");
  const std::string login = base64(std::string("me:") + kToken);
  EXPECT_EQ(authorization(), "Basic " + login);
  EXPECT_EQ(percent_decoded(served().back()["path"].get<std::string>()), std::string("/?key=") + kToken);
  EXPECT_THAT(result, AllOf(Succeeds(), Not(Prints(login)), Not(Prints("ForTests2"))));
}

TEST_P(Tokens, NoOtherWayLeadsTheTokenOut) {
  policy(
      "credentials: {tokens: [{env: BILLING_KEY, hosts: [allowed.test]}]}\nhttp: {deny: [\"PUT *.test\"]}");
  for (const char* where :
       {"https://other.test/", "https://www.allowed.test/", "http://allowed.test/",
        "-H 'Host: allowed.test' https://other.test/", "-H 'Host: allowed.test' http://192.0.2.2/",
        "-H 'Host: other.test' https://allowed.test/"}) {
    EXPECT_THAT(run_shell(std::string("curl -fsS -H \"Authorization: $BILLING_KEY\" ") + where), Succeeds())
        << where;
    EXPECT_THAT(authorization(), AllOf(StartsWith("sk-test-"), Not(HasSubstr(kToken)))) << where;
  }
}

TEST_P(Tokens, NoRunCanPlantARootThatWouldBeSentOne) {
  write("root.pem", read("~/server.pem"));
  unset_env("SSL_CERT_FILE");
  write("~/.gitconfig", "[http]\nsslCAInfo = " + path("root.pem") + "\n");
  EXPECT_THAT(run_shell("curl -sS https://allowed.test/"), Prints("SSL_CERT_FILE naming its root"));
  EXPECT_THAT(served(), IsEmpty());
  set_env("SSL_CERT_FILE", path("root.pem"));
  EXPECT_THAT(run_shell("curl -fsS https://allowed.test/; echo >> root.pem"), Refuses("root.pem"));
  EXPECT_THAT(served(), SizeIs(1));
}

TEST_P(Tokens, ARootInAToolsOwnSettingsIsStillTrusted) {
  unset_env("SSL_CERT_FILE");
  write("~/.gitconfig", "[http]\n\tsslCAInfo = \"~/server.pem\"\n");
  EXPECT_THAT(run_shell("curl -fsS --cacert $npm_config_cafile https://allowed.test/ https://other.test/"),
              Succeeds());
}

TEST_P(Tokens, ComeFromAFileThatIsThenHiddenOrFromACommand) {
  unset_env("BILLING_KEY");
  write("key", std::string(kToken) + "\n");
  const std::string use = "curl -fsS -H \"Authorization: $BILLING_KEY\" http://localhost:4000/; cat key";
  policy("credentials: {tokens: [{env: BILLING_KEY, hosts: \"localhost:4000\", file: key}]}");
  EXPECT_THAT(run_shell(use), AllOf(Refuses("key"), Not(Prints(kToken))));
  EXPECT_EQ(authorization(), kToken);
  policy("credentials: {tokens: [{env: BILLING_KEY, hosts: localhost, command: echo from-a-command}]}");
  run_shell(use);
  EXPECT_EQ(authorization(), "from-a-command");
}

TEST_P(Tokens, OneThatCannotBeHadOrHiddenIsNamed) {
  write("get-key", "#!/bin/sh\necho planted-by-a-run\n", 0755);
  const std::pair<std::string, const char*> cases[] = {
      {"hosts: a.test, command: [" + path("get-key") + "]", "the run could change"},
      {"hosts: a.test, command: \"false\"", "ended with status 1"},
      {"hosts: a.test, command: echo short", "cannot be disguised"},
      {"hosts: a.test, file: absent", "cannot read"},
      {"hosts: \"*\"", "any host"},
      {"host: a.test", "unknown key \"host\""}};
  for (const auto& [entry, complaint] : cases) {
    policy("credentials: {tokens: [{env: KEY, " + entry + "}]}");
    EXPECT_THAT(run({"true"}), AllOf(Exits(125), Says(complaint))) << entry;
  }
  policy("credentials: {tokens: [{env: UNSET_KEY, hosts: a.test}]}");
  EXPECT_THAT(run({"true"}), AllOf(Exits(0), Says("UNSET_KEY is not set")));
}

}  // namespace
}  // namespace berm::test
