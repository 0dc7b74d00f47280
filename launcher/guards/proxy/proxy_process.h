#pragma once

#include <mutex>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "launcher/base/control/link.h"
#include "launcher/base/processes/helper.h"

namespace berm {

// berm-proxy, started when it is first needed. It is not started again if it dies, since the run trusts only
// the authority that died with it. Thread-safe.
class ProxyProcess {
 public:
  explicit ProxyProcess(std::string program) : program_(std::move(program)) {}

  // These three come in this order, before any hand_over(), and throw Error. The supervisor has other work to
  // do while it loads, and while it makes the run's authority.
  void launch();
  void order_authority(const std::vector<std::string>& hosts, const std::string& roots);
  std::string await_certificate();
  // Gives it a connection's sockets, and returns the Link on which it will ask about them. Throws Error.
  Link hand_over(const nlohmann::json& order, std::vector<int> sockets);
  bool has_died();
  // Drops every connection.
  void stop();

 private:
  const Link& link();

  const std::string program_;
  std::mutex mutex_;
  std::optional<Link> link_;
  std::optional<Helper> helper_;
  bool stopped_ = false;
};

}  // namespace berm
