#pragma once

#include <string>
#include <vector>

#include "launcher/base/control/proxy_protocol.h"
#include "launcher/guards/proxy/opened_hosts.h"
#include "policy/engine/image.h"
#include "policy/model/policy.h"

namespace berm {

// The tokens that a run uses without seeing. It is filled before the run starts, and then only read.
class Tokens {
 public:
  struct Token {
    Secret secret;
    std::vector<HostPattern> hosts;
  };

  // Fetches those of credentials.tokens. Throws Error.
  Tokens(const Policy::Credentials& credentials, const Image& image);

  // Returns the stand-in, which is as long as the token and of its shape. `what` names the token in an Error.
  std::string add(const std::string& token, const std::vector<std::string>& hosts, const std::string& what);

  const std::vector<std::string>& hosts() const { return hosts_; }

  // Sets each token's variable to its stand-in, and puts that in its place in every other, berm's own too.
  void disguise(std::vector<std::string>& environment) const;

  // Those that may be sent with this request.
  std::vector<Secret> secrets_for(const Server& server, const HttpRequest& request) const;

 private:
  std::vector<Token> tokens_;
  std::vector<std::string> hosts_;
  std::vector<std::pair<std::string, std::string>> variables_;
};

}  // namespace berm
