#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "launcher/proxy/stream.h"

namespace berm {

// The run's own certificate authority, which lets the proxy stand between a client and a server that speak
// TLS. Its keys exist only in this process's memory. Thread-safe. All members throw Error.
class Authority {
 public:
  // It can vouch only for `hosts`, which are rules about hosts. `roots` is what servers are checked against.
  Authority(const std::vector<std::string>& hosts, std::string roots);

  // In PEM.
  std::string certificate() const;

  // These take a name or an address. The first is for the connection from a client, and poses as `host`.
  Owned<SSL> pose_as(const std::string& host);
  // For the connection onward, which fails unless the server proves that it is `host`.
  Owned<SSL> call(const std::string& host);

 private:
  Owned<X509> issue(const std::string& host) const;

  const Owned<EVP_PKEY> key_;
  const Owned<EVP_PKEY> host_key_;
  const Owned<X509> certificate_;
  const std::string roots_;

  std::mutex mutex_;
  std::map<std::string, Owned<SSL_CTX>> poses_;
  Owned<SSL_CTX> caller_{nullptr, nullptr};  // made when first needed, since reading the roots is slow
};

// The name that a client's hello asks for, or "". Nothing while `hello` is not yet whole.
std::optional<std::string> name_in_hello(std::string_view hello);

// Why the handshake with a server failed, as a phrase.
std::string handshake_failure(const SSL* tls, unsigned long error);

}  // namespace berm
