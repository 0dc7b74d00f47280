#include "launcher/guards/agents/model_host.h"

#include <string_view>
#include <utility>

#include "policy/network/host_rules.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// Settings files are not consulted: a clone or an earlier run may have written one.
constexpr std::pair<std::string_view, const char*> kVariables[] = {{"claude", "ANTHROPIC_BASE_URL"},
                                                                   {"gemini", "GOOGLE_GEMINI_BASE_URL"},
                                                                   {"gemini", "GOOGLE_VERTEX_BASE_URL"},
                                                                   {"", "OPENAI_BASE_URL"}};

}  // namespace

std::string host_and_port(std::string_view url) {
  const bool secure = url.starts_with("https://");
  if (!secure && !url.starts_with("http://")) return "";
  url.remove_prefix(url.find("//") + 2);
  url = url.substr(0, url.find_first_of("/?#"));
  const std::string host(url.substr(url.rfind('@') + 1));
  if (host.empty() || host.find('*') != std::string::npos) return "";
  const bool has_port = host.find(':') != std::string::npos && !host.ends_with(']');
  return has_port ? host : host + (secure ? ":443" : ":80");
}

std::vector<std::string> model_hosts_in_variables() {
  std::vector<std::string> hosts;
  for (const auto& [agent, variable] : kVariables) {
    std::string host = host_and_port(environment_value(variable));
    if (!host.empty() && !host_rule_problem(host)) hosts.push_back(std::move(host));
  }
  return hosts;
}

void allow_model_hosts(Policy& policy) {
  for (const auto& [agent, variable] : kVariables) {
    if (agent != policy.agent) continue;
    const std::string host = host_and_port(environment_value(variable));
    if (host.empty() || host_rule_problem(host)) continue;
    policy.network.allow.push_back(
        {.text = host, .origin = {.file = std::string("$") + variable, .preset = true}});
  }
}

}  // namespace berm
