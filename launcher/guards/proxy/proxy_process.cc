#include "launcher/guards/proxy/proxy_process.h"

#include <sys/mman.h>

#include <nlohmann/json.hpp>

#include "launcher/base/control/proxy_protocol.h"
#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/text.h"

namespace berm {

const Link& ProxyProcess::link() {
  if (stopped_) throw Error("the run is ending");
  if (!link_) {
    if (access(program_.c_str(), X_OK) != 0) throw_errno("cannot start berm's proxy, " + escaped(program_));
    auto [ours, theirs] = Link::make();
    // With no variables, nothing tells OpenSSL to load a file that the run may have written.
    helper_.emplace(std::vector{program_}, Helper::Options{.environment = std::vector<std::string>(),
                                                           .input_descriptor = theirs.get()});
    link_.emplace(std::move(ours));
  }
  return *link_;
}

void ProxyProcess::launch() {
  const std::lock_guard lock(mutex_);
  link();
}

void ProxyProcess::order_authority(const std::vector<std::string>& hosts, const std::string& roots) {
  const std::lock_guard lock(mutex_);
  const Fd file(memfd_create("berm-roots", MFD_CLOEXEC));
  if (!file || !write_all(file.get(), roots) || lseek(file.get(), 0, SEEK_SET) != 0)
    throw_errno("cannot pass the trusted certificates on");
  if (link().is_closed()) return;  // await_certificate() says why
  link().send({{"order", ProxyOrder::kCertify}, {"hosts", hosts}}, {file.get()});
}

std::string ProxyProcess::await_certificate() {
  const std::lock_guard lock(mutex_);
  if (const auto reply = link().receive()) return reply->at("certificate");
  const std::string said = helper_->output();
  throw Error("berm's proxy ended with status " + std::to_string(helper_->wait(kSecond).value_or(0)) +
              (said.empty() ? "" : ": " + escaped(said.substr(0, said.find('\n')))));
}

Link ProxyProcess::hand_over(const nlohmann::json& order, std::vector<int> sockets) {
  auto [ours, theirs] = Link::make();
  sockets.insert(sockets.begin(), theirs.get());
  const std::lock_guard lock(mutex_);
  link().send(order, sockets);
  return std::move(ours);
}

bool ProxyProcess::has_died() {
  const std::lock_guard lock(mutex_);
  return link_ && link_->is_closed();
}

void ProxyProcess::stop() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  helper_.reset();
}

}  // namespace berm
