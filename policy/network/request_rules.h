#pragma once

// What the `http` section says of a request. docs/requests.md gives the rules' grammar.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/model/policy.h"
#include "policy/model/rule_key.h"
#include "policy/network/host_pattern.h"

namespace berm {

// What is wrong with an entry of http.allow, ask or deny, as a phrase; or "".
std::string request_rule_problem(std::string_view text);

// A path as the most forgiving server would read it: decoded, with backslashes as slashes, and without
// ";parameters", empty names, dots or a final slash.
std::string normalised_path(std::string_view path);

struct RequestVerdict {
  enum class Kind : uint8_t { kAllow, kAsk, kDeny };

  Kind kind = Kind::kAllow;
  RuleKey key = RuleKey::kNone;
  const Rule* rule = nullptr;
};

class RequestRules {
 public:
  // `policy` must outlive this.
  explicit RequestRules(const Policy& policy);

  // `path` is as the client sent it, with no query. `server` has a port.
  RequestVerdict judge(const std::string& method, const Destination& server, std::string_view path,
                       bool is_form = false) const;
  // The entry of http.block_downloads_from that covers the server, or null.
  const Rule* blocks_downloads(const Destination& server) const;

  // The rules about hosts that cover every server about which something could be refused.
  std::vector<std::string> hosts() const;

 private:
  struct Entry {
    RequestVerdict verdict;
    std::string method;  // in lower case, or "*"
    std::string host_text;
    HostPattern host;
    std::vector<std::string> names;  // of its path
    size_t fixed = 0;                // how many of its path's characters are no wildcards
    bool forms_only = false;
  };

  static Entry entry_for(std::string_view text, std::string& problem);
  friend std::string request_rule_problem(std::string_view text);

  const Policy::Http& http_;
  std::vector<Entry> entries_;
  std::vector<HostPattern> no_downloads_;
};

}  // namespace berm
