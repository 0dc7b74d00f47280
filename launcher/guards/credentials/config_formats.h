#pragma once

// Config files that hold tokens. Each function returns the text with its settings as they are and a stand-in
// for every secret.

#include <functional>
#include <string>
#include <vector>

namespace berm {

// Returns the stand-in for a secret that belongs to these hosts. With none, the secret is only hidden.
using Disguise = std::function<std::string(const std::string& secret, const std::vector<std::string>& hosts)>;

// Whether a login with this password has its token in place of the name, as some hosts want.
inline bool has_token_for_name(const std::string& password) {
  return password.empty() || password == "x-oauth-basic";
}

// Also yarn 1's .yarnrc.
std::string disguised_npmrc(const std::string& text, const Disguise& disguise);
std::string disguised_yarnrc_yml(const std::string& text, const Disguise& disguise);
// pip.conf and .pypirc.
std::string disguised_python_ini(const std::string& text, const Disguise& disguise);
std::string disguised_netrc(const std::string& text, const Disguise& disguise);

// gh's hosts.yml. `fetch` gives the token of a host for which the file has none, or "". Throws Error.
std::string disguised_gh_hosts(const std::string& text, const Disguise& disguise,
                               const std::function<std::string(const std::string& host)>& fetch);
// Those to which gh sends the token of `host`.
std::vector<std::string> gh_hosts_for(const std::string& host);

// The host and port of a URL, which may start at its "//", as a rule about hosts; none if it has none.
std::vector<std::string> hosts_of_url(const std::string& url);

}  // namespace berm
