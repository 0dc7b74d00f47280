#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "launcher/base/control/proxy_protocol.h"
#include "launcher/gate/request.h"
#include "launcher/guards/proxy/opened_hosts.h"
#include "policy/engine/image.h"
#include "policy/model/policy.h"

namespace berm {

// The tokens that a run uses without seeing. Thread-safe.
class Tokens {
 public:
  // For a request that carries the stand-in. May wait for a person. "" means yes; otherwise a sentence that
  // says why not.
  struct Condition {
    std::function<std::string(const HttpRequest&, Caller&)> check;
    // Where one token is lent twice to a host, this says which requests are for this condition to decide.
    std::function<bool(const HttpRequest&)> claims;
  };

  // Fetches those of credentials.tokens. Throws Error.
  Tokens(const Policy::Credentials& credentials, const Image& image);

  // Returns the stand-in, which is as long as the token and of its shape. `what` names the token in an Error.
  std::string add(const std::string& token, const std::vector<std::string>& hosts, const std::string& what,
                  const Condition& condition = {});
  // The same for what a config file holds. A secret that cannot be disguised is only hidden.
  std::string add_if_possible(const std::string& token, const std::vector<std::string>& hosts,
                              const Condition& condition);
  // Before the run starts, for a host whose token comes later.
  void expect(const std::string& host) { hosts_.push_back(host); }

  // Before the run starts.
  const std::vector<std::string>& hosts() const { return hosts_; }

  // Sets each token's variable to its stand-in, and puts that in its place in every other, berm's own too.
  void disguise(std::vector<std::string>& environment) const;

  // Fills in those that may be sent with this request. Returns a sentence if it is refused, or "".
  std::string secrets_for(const Server& server, const HttpRequest& request, Caller& caller,
                          std::vector<Secret>& secrets) const;

 private:
  struct Use {
    std::string rule;
    HostPattern host;
    Condition condition;
  };
  struct Token {
    Secret secret;
    std::vector<Use> uses;
  };

  mutable std::mutex mutex_;
  std::vector<Token> tokens_;
  std::vector<std::string> hosts_;
  std::vector<std::pair<std::string, std::string>> variables_;
};

}  // namespace berm
