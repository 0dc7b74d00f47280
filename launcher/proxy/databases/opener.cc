#include "launcher/proxy/databases/opener.h"

#include <openssl/ssl.h>

#include "policy/network/address.h"
#include "policy/support/clock.h"

namespace berm {

// Hosted databases choose the server by the name. An address is not sent.
Owned<SSL> Opener::call(const std::string& name) {
  Owned<SSL> tls = authority_.value().call(canonical_name(name).value_or("127.0.0.1"));
  SSL_set_verify(tls.get(), SSL_VERIFY_NONE, nullptr);
  return tls;
}

void Opener::open(Sides& sides, Judge& judge) {
  std::call_once(made_, [this] { authority_.emplace(std::vector<std::string>{"*"}, ""); });
  sides.client.tidy();
  sides.server.tidy();
  Stream& client = sides.client.stream;
  const uint64_t deadline = monotonic_ns() + 60 * kSecond;
  std::optional<std::string> asked;
  while (!(asked = name_in_hello(client.input))) {
    if (client.input.size() >= Stream::kPlenty || !await({{client, true}}, deadline)) throw Hangup{};
  }
  const bool opened = sides.server.stream.start_tls(call(*asked), deadline) &&
                      client.start_tls(authority_.value().pose_as("localhost"), deadline);
  // Many clients check the certificate only after the handshake, and so do servers that want the client's.
  while (opened && client.input.empty() && !client.has_ended() && !sides.server.stream.has_ended())
    await({{client, true}, {sides.server.stream, sides.server.stream.input.empty()}});
  if (opened && !client.input.empty() && !sides.server.stream.has_ended()) return;
  judge.unopened(true);
  throw Hangup{};
}

void ask_to_pass_unread(const DatabaseConnection& connection, const std::string& what) {
  if (const auto refusal = connection.judge.hold("", {Loss::unreadable(what)})) throw Hangup{*refusal};
  connection.sides.pass_unread();
}

}  // namespace berm
