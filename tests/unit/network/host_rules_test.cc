#include "policy/network/host_rules.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "policy/environment/variable_rules.h"
#include "policy/support/error.h"

namespace berm {
namespace {

using testing::HasSubstr;

std::vector<Rule> rules(std::initializer_list<const char*> texts, int layer = 1) {
  std::vector<Rule> list;
  for (const char* text : texts)
    list.push_back({.text = text, .origin = {.file = "berm.yaml", .line = 3, .layer = layer}});
  return list;
}

NetworkVerdict judge(const Policy::Network& network, const char* target, const char* address = nullptr) {
  Destination destination = Destination::parse(target).value();
  if (address != nullptr) destination.address = IpAddress::parse(address).value();
  return HostRules(network).judge(destination);
}

bool allows(const Policy::Network& network, const char* target, const char* address = nullptr) {
  return judge(network, target, address).allowed;
}

TEST(HostRuleText, OrdinarySpellingsAreGood) {
  for (const char* text :
       {"example.org", "Example.ORG.", "*.example.org", "*.tracker.*", "api-*.example.org:443", "*", "*:443",
        "example.org:*", "localhost:8000-8100", "192.0.2.1", "192.0.2.0/24", "192.0.2.0/24:22", "::1",
        "[::1]", "[2001:db8::1]:443", "2001:db8::/32", "[2001:db8::/32]:443", "my_host"}) {
    EXPECT_EQ(host_rule_problem(text), std::nullopt) << text;
  }
}

TEST(HostRuleText, MistakesAreExplained) {
  const std::pair<const char*, const char*> mistakes[] = {{"https://example.org", "not a URL"},
                                                          {"example.org/api", "not a path"},
                                                          {".example.org", "*.example.org"},
                                                          {"example.org:0", "1 to 65535"},
                                                          {"example.org:65536", "1 to 65535"},
                                                          {"example.org:https", "1 to 65535"},
                                                          {"example.org:9-8", "1 to 65535"},
                                                          {"192.0.2.0/33", "0 to 32"},
                                                          {"::/129", "0 to 128"},
                                                          {"192.0.2.*", "192.0.2.0/24"},
                                                          {"192.0.2.256", "not an address"},
                                                          {"[::1", "brackets"},
                                                          {":443", "host is missing"},
                                                          {"", "host is missing"},
                                                          {"a b", "only letters"},
                                                          {"bücher.example", "xn--"},
                                                          {"a..b", "single dots"}};
  for (const auto& [text, hint] : mistakes)
    EXPECT_THAT(host_rule_problem(text).value_or(""), HasSubstr(hint)) << text;
}

TEST(HostRules, AStarSpansLabelsButNotTheBareDomain) {
  const Policy::Network network{.only = rules({"*.example.org"})};
  EXPECT_TRUE(allows(network, "a.example.org:443"));
  EXPECT_TRUE(allows(network, "A.b.Example.org.:80"));
  EXPECT_FALSE(allows(network, "example.org:443"));
  EXPECT_FALSE(allows(network, "badexample.org:443"));
  EXPECT_FALSE(allows(network, "a.example.org.example.net:443"));
}

TEST(HostRules, AnEmptyOnlyIsNoNetworkAndNoRulesAreAnOpenOne) {
  EXPECT_THAT(judge({.only = rules({})}, "192.0.2.1:80").reason, HasSubstr("closes the network"));
  EXPECT_TRUE(allows({}, "192.0.2.1:80"));
}

TEST(HostRules, WithoutAPortTheMostPermittedPortCounts) {
  EXPECT_TRUE(allows({.only = rules({"example.org:443"})}, "example.org"));
  EXPECT_FALSE(allows({.only = rules({"example.org:443"})}, "example.org:80"));
  EXPECT_FALSE(allows({.only = rules({"example.org:443"}), .deny = rules({"*:443"})}, "example.org"));
  EXPECT_TRUE(allows({.only = rules({"example.org:80-81"}), .deny = rules({"*:80"})}, "example.org"));
}

TEST(HostRules, EverySpellingOfAnAddressIsOne) {
  const Policy::Network network{.deny = rules({"192.0.2.0/25", "127.0.0.1", "::1"})};
  for (const char* target :
       {"192.0.2.127:80", "[::ffff:192.0.2.1]:80", "0.0.0.0:80", "[::]:80", "[::ffff:0.0.0.0]:80"}) {
    EXPECT_FALSE(allows(network, target)) << target;
  }
  EXPECT_TRUE(allows(network, "192.0.2.128:80"));
}

TEST(HostRules, AllOfOneFamilyIsNoneOfTheOther) {
  EXPECT_TRUE(allows({.deny = rules({"::/0"})}, "192.0.2.1:80"));
  EXPECT_FALSE(allows({.deny = rules({"::/0"})}, "[2001:db8::1]:80"));
  EXPECT_TRUE(allows({.deny = rules({"0.0.0.0/0"})}, "[2001:db8::1]:80"));
  EXPECT_FALSE(allows({.deny = rules({"0.0.0.0/0"})}, "192.0.2.1:80"));
}

TEST(HostRules, TheLaterLayerWinsThenTheNarrowerRuleThenDeny) {
  EXPECT_TRUE(allows({.deny = rules({"*.tracker.*"}), .allow = rules({"cdn.tracker.example"})},
                     "cdn.tracker.example:443"));
  EXPECT_FALSE(allows({.deny = rules({"*.tracker.*"}, 2), .allow = rules({"cdn.tracker.example"})},
                      "cdn.tracker.example:443"));
  EXPECT_FALSE(allows({.deny = rules({"example.org"}), .allow = rules({"example.org"})}, "example.org:443"));
  EXPECT_FALSE(
      allows({.deny = rules({"example.org:22"}), .allow = rules({"example.org"})}, "example.org:22"));
}

TEST(HostRules, OnlyLiftsNoDenyAndAllowExceptsAnyOnly) {
  EXPECT_FALSE(allows({.only = rules({"example.org"}, 2), .deny = rules({"*.org"})}, "example.org:443"));
  EXPECT_TRUE(allows({.only = rules({}, 2), .allow = rules({"example.org"})}, "example.org:443"));
}

TEST(HostRules, AnAllowedNameDoesNotOpenADeniedOrLinkLocalAddress) {
  const Policy::Network network{.only = rules({"example.org"}), .deny = rules({"192.0.2.0/24"})};
  EXPECT_TRUE(allows(network, "example.org:443", "198.51.100.1"));
  EXPECT_THAT(judge(network, "example.org:443", "192.0.2.1").reason, HasSubstr("its address, 192.0.2.1,"));
  EXPECT_THAT(judge(network, "example.org:443", "169.254.7.7").reason, HasSubstr("link-local"));
  EXPECT_FALSE(allows(network, "example.org:443", "fe80::1"));
  EXPECT_TRUE(allows({.only = rules({"example.org", "169.254.7.7"})}, "example.org:443", "169.254.7.7"));
}

TEST(HostRules, DenyingEverythingYieldsToANamedException) {
  const Policy::Network network{.deny = rules({"*"}), .allow = rules({"example.org"})};
  EXPECT_TRUE(allows(network, "example.org:443", "192.0.2.1"));
  EXPECT_FALSE(allows(network, "192.0.2.1:443"));
}

TEST(HostRules, DirectDnsNeedsARuleThatNamesItsPort) {
  EXPECT_TRUE(allows({.only = rules({"localhost"})}, "127.0.0.53:54"));
  EXPECT_THAT(judge({.only = rules({"localhost"})}, "127.0.0.53:53").reason, HasSubstr("direct DNS"));
  EXPECT_FALSE(allows({.deny = rules({"*.tracker.*"})}, "192.0.2.1:53"));
  EXPECT_TRUE(allows({.only = rules({"192.0.2.1:53"})}, "192.0.2.1:53"));
  EXPECT_TRUE(allows({.deny = rules({"169.254.0.0/16"})}, "192.0.2.1:53"));
}

TEST(HostRules, OnlyRulesAboutNamesNeedTheProxy) {
  EXPECT_FALSE(HostRules({.deny = rules({"169.254.0.0/16"})}).restricts_hosts());
  EXPECT_FALSE(HostRules({.only = rules({"localhost:80", "192.0.2.1"})}).needs_proxy());
  EXPECT_TRUE(HostRules({.only = rules({}), .allow = rules({"example.org"})}).needs_proxy());
  EXPECT_TRUE(HostRules({.deny = rules({"*.tracker.*"})}).needs_proxy());
}

TEST(HostRules, AGrantOutranksEveryLayer) {
  HostRules live({.deny = rules({"example.org:443"}, 7)});
  live.grant_host("*.org");
  EXPECT_TRUE(live.judge({"example.org", std::nullopt, 443}).allowed);
  EXPECT_THROW(live.grant_host("http://example.org"), Error);
}

TEST(HostRules, AnAllowThatExceptsNothingIsFound) {
  const HostRules live({.deny = rules({"*.tracker.*", "192.0.2.0/24:22"})});
  for (const char* text : {"cdn.tracker.example", "*.example", "192.0.0.0/8", "192.0.2.7", "*:22"}) {
    EXPECT_TRUE(live.excepts_anything({.text = text})) << text;
  }
  for (const char* text : {"example.org", "192.0.2.7:80", "198.51.100.0/24", "localhost"}) {
    EXPECT_FALSE(live.excepts_anything({.text = text})) << text;
  }
}

TEST(HostRules, RangesAgreeWithArithmetic) {
  std::mt19937 random(5);
  const auto text = [](uint32_t value) {
    const uint32_t raw = __builtin_bswap32(value);
    return IpAddress::from_bytes(AF_INET, &raw).text();
  };
  for (int round = 0; round < 2000; ++round) {
    const auto base = static_cast<uint32_t>(random());
    const uint32_t probe = base ^ (1U << random() % 32);
    const int bits = static_cast<int>(random() % 33);
    const std::string rule = text(base) + "/" + std::to_string(bits);
    EXPECT_EQ(allows({.only = rules({rule.c_str()})}, text(probe).c_str()),
              uint64_t{base ^ probe} >> (32 - bits) == 0)
        << rule << " " << text(probe);
  }
}

TEST(SocketRules, CoverAPathWhatIsBeneathItAndAbstractNames) {
  const HostRules live(
      {.sockets = rules({"/absent/agent.sock", "/absent/x11", "/absent/ssh-*/agent.*", "@bus-*"})});
  for (const char* socket : {"/absent/agent.sock", "/absent/x11/X0", "/absent/ssh-a/agent.1", "@bus-1/a"}) {
    EXPECT_TRUE(live.judge_socket(socket).allowed) << socket;
  }
  for (const char* socket :
       {"/absent/agent.sock2", "/absent/ssh-a/b/agent.1", "@/absent/agent.sock", "@other"}) {
    EXPECT_FALSE(live.judge_socket(socket).allowed) << socket;
  }
  EXPECT_NE(socket_rule_problem("unix:///run/docker.sock"), std::nullopt);
}

TEST(SocketRules, ARefusalBlamesADryRunOnlyInOne) {
  const char* const socket = "/absent/agent.sock";
  EXPECT_TRUE(HostRules({.sockets = rules({socket})}).judge_socket(socket).allowed);
  EXPECT_THAT(HostRules(Policy::Network{}).judge_socket(socket).reason, HasSubstr("does not list it"));
  const NetworkVerdict verdict = HostRules({.dry_run = true}).judge_socket(socket);
  EXPECT_FALSE(verdict.allowed);
  EXPECT_EQ(verdict.key, RuleKey::kSockets);
  EXPECT_THAT(verdict.reason, HasSubstr("a dry run closes network.sockets"));
}

TEST(VariableRules, TheLaterLayerWinsThenTheNarrowerRuleThenDeny) {
  const Policy::Env env{.deny = rules({"AWS_*", "TIE"}), .allow = rules({"AWS_REGION", "TIE"})};
  EXPECT_TRUE(hides_variable(env, "AWS_SECRET_ACCESS_KEY"));
  EXPECT_TRUE(hides_variable(env, "TIE"));
  EXPECT_FALSE(hides_variable(env, "AWS_REGION"));
  EXPECT_FALSE(hides_variable(env, "aws_lower"));
  EXPECT_TRUE(hides_variable({.deny = rules({"*"}, 2), .allow = rules({"HOME"})}, "HOME"));
}

}  // namespace
}  // namespace berm
