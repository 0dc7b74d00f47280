// What berm's proxy adds to a request over TLS, beside mitmproxy.

#include <cmath>

#include "bench/suite.h"

namespace berm {

std::vector<Finding> measure_requests(Fixtures& fixtures) {
  const auto opening = [&](const std::string& host) {
    return berm_wrapper(fixtures.berm, "sealed", {"--set", "http.deny=DELETE " + host});
  };
  // berm-web starts its server first, so that the wrapper's client has one to trust.
  const auto served = [&](Wrapper wrapper) {
    wrapper.prefix.insert(wrapper.prefix.begin(), {fixtures.web, "serve"});
    return wrapper;
  };
  const auto measure = [&](const std::vector<Wrapper>& wrappers, std::vector<std::string> command,
                           int rounds) {
    return measure_all(wrappers, {std::move(command), fixtures.small(), rounds});
  };
  const Wrapper proxied = served(opening("localhost"));
  const auto asked =
      measure({served({"native"}), proxied, served({"mitmproxy", {fixtures.web, "mitmproxy"}})},
              {fixtures.web, "ask", "500"}, 5);
  const auto added = [&](const char* what, const char* name) {
    const double more = asked[1].at(name) - asked[0].at(name);
    return Finding{what,
                   duration_text(more) + " on top of " + duration_text(asked[0].at(name)) +
                       "; mitmproxy adds " + duration_text(asked[2].at(name) - asked[0].at(name)),
                   "2 ms", more < 2e6};
  };
  const auto rate = [&](size_t index) { return std::to_string(std::lround(1e9 / asked[index].at("each"))); };
  const double lead = asked[2].at("each") / asked[1].at("each");

  const auto peak = [&](const char* bytes) {
    return measure({proxied}, {fixtures.web, "fetch", bytes}, 1)[0].at("peak.kB");
  };
  const double little = peak("10000000"), much = peak("1000000000");

  const auto direct =
      measure({{"native"}, opening("example.com")}, {fixtures.workload, "stream", "5000"}, 21);
  const auto started = measure({berm_wrapper(fixtures.berm, "sealed"), opening("example.com")}, {"true"}, 51);
  return {added("what the proxy adds to a request over TLS", "kept"),
          added("the same with a new connection, and so two more handshakes, for each", "fresh"),
          {"requests a second on four connections, against mitmproxy",
           rate(1) + " against " + rate(2) + ": " + ratio_text(lead), "5× or more", lead >= 5},
          {"the proxy's peak memory over a 1 GB reply, against 10 MB",
           megabytes(much) + " against " + megabytes(little) + ": " + ratio_text(much / little),
           ratio_text(1.1), much / little <= 1.1},
          compared("32 KiB over a direct connection, another host opened, against native",
                   direct[1].at("stream"), direct[0].at("stream"), 1.02),
          {"start-up with a host opened, against none",
           duration_text(started[1].at("wall")) + " against " + duration_text(started[0].at("wall")),
           "none set", true}};
}

}  // namespace berm
