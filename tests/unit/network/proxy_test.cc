#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "launcher/guards/proxy/upstream.h"
#include "launcher/proxy/web.h"

namespace berm {
namespace {

using testing::HasSubstr;

// What the server would be sent if the request came `step` bytes at a time.
std::string passed_on(std::string_view bytes, size_t step) {
  MessageReader request(MessageReader::Kind::kRequest);
  std::string input;
  std::string body;
  for (size_t at = 0; at < bytes.size(); at += step)
    body += request.feed(input.append(bytes.substr(at, step)), false);
  body += request.feed(input, false);
  if (!request.problem().empty()) return "problem: " + request.problem();
  if (!request.has_head()) return "incomplete";
  try {
    const Destination destination = readdress(request.head());
    return request.head().method == "CONNECT" ? destination.text() + " " + input
                                              : request.head().text() + body;
  } catch (const Refused& refused) {
    return "problem: " + refused.reason;
  }
}

std::string passed_on(std::string_view bytes) {
  std::string whole = passed_on(bytes, bytes.size());
  EXPECT_EQ(passed_on(bytes, 1), whole);
  return whole;
}

TEST(ProxyRequest, APlainRequestGoesToTheHostOfItsUrl) {
  EXPECT_EQ(
      passed_on(
          "POST http://Example.org/a?b=c HTTP/1.1\r\nHost: example.net\r\nProxy-Connection: keep-alive\r\n"
          "Empty:\r\nContent-Length: 2\r\n\r\nhi"),
      "POST /a?b=c HTTP/1.1\r\nHost: example.org\r\nConnection: close\r\nEmpty: \r\nContent-Length: "
      "2\r\n\r\nhi");
}

TEST(ProxyRequest, ASecondRequestIsNotPassedOn) {
  EXPECT_EQ(passed_on("GET http://example.org:81 HTTP/1.1\r\n\r\nGET http://example.net/ HTTP/1.1\r\n\r\n"),
            "GET / HTTP/1.1\r\nHost: example.org:81\r\nConnection: close\r\n\r\n");
}

TEST(ProxyRequest, ChunksLoseTheirExtensionsAndTrailers) {
  const std::string_view request =
      "PUT http://example.org/ HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nb;x=y\r\nhello "
      "world\r\n0\r\nLate: 1\r\n\r\nrest";
  EXPECT_THAT(passed_on(request, request.size()), testing::EndsWith("chunked\r\n\r\nhello world"));
}

TEST(ProxyRequest, AnEmptyChunkedBodyEndsThoughItComesAByteAtATime) {
  MessageReader request(MessageReader::Kind::kRequest);
  std::string input = "PUT http://example.org/ HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
  request.feed(input, false);
  for (const char byte : kLastChunk) {
    EXPECT_FALSE(request.is_done());
    EXPECT_EQ(request.feed(input += byte, false), "");
  }
  EXPECT_TRUE(request.is_done()) << request.problem();
}

TEST(ProxyRequest, ATunnelKeepsTheBytesThatCameEarly) {
  EXPECT_EQ(passed_on("CONNECT [2001:db8::1]:443 HTTP/1.1\r\n\r\nearly"), "[2001:db8::1]:443 early");
}

TEST(ProxyRequest, AnAddressInAnOldSpellingIsAnAddress) {
  EXPECT_EQ(passed_on("CONNECT 0xc0.0.513:443 HTTP/1.1\r\n\r\n"), "192.0.2.1:443 ");
}

TEST(ProxyRequest, WhatIsMalformedIsAProblem) {
  for (const char* request :
       {"\x16\x03\x01\r\n\r\n", "GET / HTTP/1.1\r\n\r\n", "GET https://example.org/ HTTP/1.1\r\n\r\n",
        "GET http://example.org/\r\n\r\n", "CONNECT example.org HTTP/1.1\r\n\r\n",
        "CONNECT example.org:0 HTTP/1.1\r\n\r\n", "CONNECT a..b:1 HTTP/1.1\r\n\r\n",
        "CONNECT example.org:65536 HTTP/1.1\r\n\r\n",
        "GET http://example.org/ HTTP/1.1\r\nContent-Length : 1\r\n\r\nx",
        "PUT http://example.org/ HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n"}) {
    EXPECT_THAT(passed_on(request), testing::StartsWith("problem: ")) << request;
  }
  EXPECT_THAT(passed_on("GET http://example.org/ HTTP/1.1\r\nA: " + std::string(70'000, 'a'), 4096),
              HasSubstr("too long"));
}

std::string chosen(const std::vector<std::string>& environment, const char* target, bool tunnel = true) {
  const auto upstream = Upstreams(environment).choose(Destination::parse(target).value(), tunnel);
  if (!upstream) return "direct";
  return upstream->problem.empty() ? upstream->proxy.text() + upstream->authorization : upstream->problem;
}

TEST(Upstreams, FollowTheUsersVariables) {
  const std::vector<std::string> both{"HTTPS_PROXY=http://tunnels.example:3128/", "http_proxy=plain.example"};
  EXPECT_EQ(chosen(both, "example.org:443"), "tunnels.example:3128");
  EXPECT_EQ(chosen(both, "example.org:80", false), "plain.example:80");
  EXPECT_EQ(chosen({"ALL_PROXY=[::1]:8"}, "example.org:443"), "[::1]:8");
  EXPECT_EQ(chosen({"https_proxy="}, "example.org:443"), "direct");
  EXPECT_EQ(chosen({"https_proxy=http://u:p%40@proxy.example:1"}, "example.org:443"),
            "proxy.example:1Basic dTpwQA==");
}

TEST(Upstreams, NoProxyCoversSubdomainsRangesAndLoopback) {
  const std::vector<std::string> environment{"https_proxy=proxy.example:1",
                                             "no_proxy=.example.org, 192.0.2.0/24,example.net:8"};
  for (const char* target :
       {"example.org:1", "a.example.org:1", "192.0.2.9:1", "example.net:8", "localhost:1", "[::1]:1"}) {
    EXPECT_EQ(chosen(environment, target), "direct") << target;
  }
  for (const char* target : {"badexample.org:1", "example.net:9"})
    EXPECT_EQ(chosen(environment, target), "proxy.example:1");
}

TEST(Upstreams, AProxyThatCannotBeFollowedIsNotBypassed) {
  EXPECT_THAT(chosen({"all_proxy=socks5://user:secret@proxy.example"}, "example.org:443"),
              testing::AllOf(HasSubstr("$all_proxy is not an http://"), testing::Not(HasSubstr("secret"))));
}

}  // namespace
}  // namespace berm
