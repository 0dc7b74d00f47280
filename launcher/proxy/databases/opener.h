#pragma once

#include <mutex>
#include <optional>

#include "launcher/proxy/authority.h"
#include "launcher/proxy/databases/judge.h"
#include "launcher/proxy/databases/side.h"

namespace berm {

// Opens the TLS between a client and a database, with a certificate that nobody trusts. A client that accepts
// it would have accepted any, so the server's is not checked either. Thread-safe.
class Opener {
 public:
  // The client's hello is next. Returns once the client has sent something inside TLS; if it will not, that
  // is reported and this throws Hangup.
  void open(Sides& sides, Judge& judge);
  // For another connection to a server that has been opened. `name` may be "".
  Owned<SSL> call(const std::string& name);

 private:
  std::once_flag made_;
  std::optional<Authority> authority_;
};

// What the relay of one connection works with.
struct DatabaseConnection {
  Sides& sides;
  Judge& judge;
  Opener& opener;
  bool checks_tls = false;  // the client is known to check the server's certificate, or to bind to it
};

// Asks whether a connection may go on unread, because berm cannot read `what`, and sees it through if so.
// Throws Hangup if not.
void ask_to_pass_unread(const DatabaseConnection& connection, const std::string& what);

inline constexpr const char* kCheckedTls = "TLS that the client checks";

}  // namespace berm
