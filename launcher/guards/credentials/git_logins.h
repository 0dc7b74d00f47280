#pragma once

#include <set>
#include <string>

#include "launcher/guards/credentials/errand.h"
#include "launcher/guards/proxy/tokens.h"

namespace berm {

// git-fetch and git-push over HTTP. The user's own credential helpers run outside the cage, and git gets a
// stand-in that works only for git's requests.
class GitLogins {
 public:
  // Opens the hosts of the workspace's remotes, and those that the user has a login for.
  GitLogins(const ErrandServices& services, Tokens& tokens);

  // Such as "https://example.org".
  const std::set<std::string>& origins() const { return origins_; }

  // Throws Error.
  Errand fill(const std::string& description, Caller& caller);

 private:
  std::string borrow_for(const HttpRequest& request, Caller& caller) const;

  const ErrandServices& services_;
  Tokens& tokens_;
  std::set<std::string> origins_;
};

}  // namespace berm
