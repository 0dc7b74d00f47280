#include "launcher/proxy/authority.h"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>

#include "policy/network/host_pattern.h"
#include "policy/support/error.h"

namespace berm {
namespace {

constexpr long kDay = 24 * 3600;
constexpr size_t kMostPoses = 1000;
constexpr unsigned char kHttp1[] = "\x08http/1.1";

void require(bool succeeded, const char* what) {
  if (succeeded) return;
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  throw Error(std::string("OpenSSL cannot ") + what + ": " +
              (reason != nullptr ? reason : "no reason given"));
}

template <typename T>
Owned<T> own(T* made, void (*release)(T*), const char* what) {
  require(made != nullptr, what);
  return {made, release};
}

Owned<EVP_PKEY> new_key() {
  return own(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free, "make a key");
}

Owned<SSL_CTX> new_context(const SSL_METHOD* method) {
  Owned<SSL_CTX> context = own(SSL_CTX_new(method), SSL_CTX_free, "set TLS up");
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
  return context;
}

using Extensions = std::vector<std::pair<int, std::string>>;

// With no issuer it signs itself.
Owned<X509> make_certificate(const char* unit, EVP_PKEY* key, X509* issuer, EVP_PKEY* issuers_key,
                             Extensions extensions) {
  Owned<X509> owned = own(X509_new(), X509_free, "make a certificate");
  X509* const made = owned.get();
  if (issuer == nullptr) issuer = made;
  uint64_t serial = 0;
  require(RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) == 1, "draw a number");
  X509_set_version(made, X509_VERSION_3);
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), serial | 1);
  X509_gmtime_adj(X509_getm_notBefore(made), -kDay);
  X509_gmtime_adj(X509_getm_notAfter(made), 365 * kDay);
  X509_set_pubkey(made, key);
  // The number keeps apart the authorities of a run and of one inside it.
  for (const auto& [field, text] : {std::pair("O", "berm " + std::to_string(serial)), {"OU", unit}}) {
    X509_NAME_add_entry_by_txt(X509_get_subject_name(made), field, MBSTRING_ASC,
                               reinterpret_cast<const unsigned char*>(text.c_str()), -1, -1, 0);
  }
  X509_set_issuer_name(made, X509_get_subject_name(issuer));

  // Strict clients, such as Python from 3.13, want both identifiers.
  extensions.insert(extensions.end(),
                    {{NID_subject_key_identifier, "hash"}, {NID_authority_key_identifier, "keyid:always"}});
  X509V3_CTX context;
  X509V3_set_ctx(&context, issuer, made, nullptr, nullptr, 0);
  for (const auto& [kind, value] : extensions) {
    const auto extension = own(X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str()),
                               X509_EXTENSION_free, "fill a certificate in");
    X509_add_ext(made, extension.get(), -1);
  }
  require(X509_sign(made, issuers_key, EVP_sha256()) > 0, "sign a certificate");
  return owned;
}

std::string permitted_range(const HostPattern& range) {
  const size_t skipped = range.address.is_v4() ? 12 : 0;
  const auto text = [skipped](const IpAddress& address) {
    char written[INET6_ADDRSTRLEN];
    return std::string(
        inet_ntop(skipped > 0 ? AF_INET : AF_INET6, &address.bytes[skipped], written, sizeof written));
  };
  IpAddress mask;
  for (int bit = 0; bit < range.prefix; ++bit) mask.bytes[bit / 8] |= static_cast<uint8_t>(0x80 >> bit % 8);
  return ",permitted;IP:" + text(range.address) + "/" + text(mask);
}

// "" if some rule covers every name.
std::string constraints_for(const std::vector<std::string>& hosts) {
  // A kind of name that no constraint mentions would be free.
  std::string text = "critical,permitted;DNS:invalid,permitted;IP:0.0.0.0/255.255.255.255";
  for (const std::string& host : hosts) {
    std::string problem;
    const HostPattern pattern = HostPattern::parse(host, problem);
    if (pattern.kind == HostPattern::Kind::kAny) return "";
    if (pattern.kind == HostPattern::Kind::kName) {
      const size_t star = pattern.name.rfind('*');
      const size_t dot = star == std::string::npos ? star : pattern.name.find('.', star);
      if (star != std::string::npos && dot == std::string::npos) return "";
      text += ",permitted;DNS:" + pattern.name.substr(dot + 1);
    } else if (pattern.kind == HostPattern::Kind::kRange && !pattern.address.is_loopback()) {
      text += permitted_range(pattern);
    } else {
      text += ",permitted;DNS:localhost";
      for (const char* range : {"127.0.0.0/8", "::1"})
        text += permitted_range(HostPattern::parse(range, problem));
    }
  }
  return text;
}

Extensions of_an_authority(const std::vector<std::string>& hosts) {
  Extensions extensions{{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                        {NID_key_usage, "critical,keyCertSign,cRLSign"}};
  if (std::string constraints = constraints_for(hosts); !constraints.empty())
    extensions.emplace_back(NID_name_constraints, std::move(constraints));
  return extensions;
}

int choose_http1(SSL* /*tls*/, const unsigned char** chosen, unsigned char* size,
                 const unsigned char* offered, unsigned offered_size, void* /*argument*/) {
  unsigned char* common = nullptr;
  if (offered_size == 0 || SSL_select_next_proto(&common, size, kHttp1, sizeof kHttp1 - 1, offered,
                                                 offered_size) != OPENSSL_NPN_NEGOTIATED) {
    return SSL_TLSEXT_ERR_NOACK;
  }
  *chosen = common;
  return SSL_TLSEXT_ERR_OK;
}

int note_name(SSL* tls, int* /*alert*/, void* /*argument*/) {
  const char* name = SSL_get_servername(tls, TLSEXT_NAMETYPE_host_name);
  if (name != nullptr) *static_cast<std::string*>(SSL_get_app_data(tls)) = name;
  return SSL_TLSEXT_ERR_ALERT_FATAL;
}

}  // namespace

Authority::Authority(const std::vector<std::string>& hosts, std::string roots)
    : key_(new_key()),
      host_key_(new_key()),
      certificate_(
          make_certificate("one run's authority", key_.get(), nullptr, key_.get(), of_an_authority(hosts))),
      roots_(std::move(roots)) {}

std::string Authority::certificate() const {
  const Owned<BIO> text = own(BIO_new(BIO_s_mem()), BIO_free_all, "write a certificate");
  require(PEM_write_bio_X509(text.get(), certificate_.get()) == 1, "write a certificate");
  char* bytes = nullptr;
  const long size = BIO_get_mem_data(text.get(), &bytes);
  return {bytes, static_cast<size_t>(size)};
}

Owned<X509> Authority::issue(const std::string& host) const {
  return make_certificate("proxy", host_key_.get(), certificate_.get(), key_.get(),
                          {{NID_basic_constraints, "critical,CA:FALSE"},
                           {NID_key_usage, "critical,digitalSignature"},
                           {NID_ext_key_usage, "serverAuth"},
                           {NID_subject_alt_name, (IpAddress::parse(host) ? "IP:" : "DNS:") + host}});
}

Owned<SSL> Authority::pose_as(const std::string& host) {
  const std::lock_guard lock(mutex_);
  if (poses_.size() >= kMostPoses) poses_.clear();
  auto pose = poses_.find(host);
  if (pose == poses_.end()) {
    Owned<SSL_CTX> context = new_context(TLS_server_method());
    require(SSL_CTX_use_certificate(context.get(), issue(host).get()) == 1 &&
                SSL_CTX_use_PrivateKey(context.get(), host_key_.get()) == 1,
            "use a certificate");
    SSL_CTX_set_alpn_select_cb(context.get(), choose_http1, nullptr);
    SSL_CTX_set_num_tickets(context.get(), 0);
    pose = poses_.emplace(host, std::move(context)).first;
  }
  Owned<SSL> tls = own(SSL_new(pose->second.get()), SSL_free, "set TLS up");
  SSL_set_accept_state(tls.get());
  return tls;
}

Owned<SSL> Authority::call(const std::string& host) {
  const std::lock_guard lock(mutex_);
  if (!caller_) {
    caller_ = new_context(TLS_client_method());
    SSL_CTX_set_verify(caller_.get(), SSL_VERIFY_PEER, nullptr);
    // As for curl, any certificate that the user trusts can end a chain.
    X509_STORE* const store = SSL_CTX_get_cert_store(caller_.get());
    X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
    const Owned<BIO> text =
        own(BIO_new_mem_buf(roots_.data(), static_cast<int>(roots_.size())), BIO_free_all, "read the roots");
    while (BIO_eof(text.get()) == 0) {
      const Owned<X509> root(PEM_read_bio_X509_AUX(text.get(), nullptr, nullptr, nullptr), X509_free);
      if (!root) continue;
      // This decodes its extensions, which would otherwise fall to one of the threads that share it.
      X509_check_purpose(root.get(), -1, 0);
      X509_STORE_add_cert(store, root.get());
    }
  }
  Owned<SSL> tls = own(SSL_new(caller_.get()), SSL_free, "set TLS up");
  SSL_set_connect_state(tls.get());
  SSL_set_hostflags(tls.get(), X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  require(SSL_set1_host(tls.get(), host.c_str()) == 1, "name a server");
  if (!IpAddress::parse(host)) SSL_set_tlsext_host_name(tls.get(), host.c_str());
  return tls;
}

// A handshake that is dropped as soon as it has come to the name.
std::optional<std::string> name_in_hello(std::string_view hello) {
  static SSL_CTX* const context = [] {
    SSL_CTX* const made = new_context(TLS_server_method()).release();
    SSL_CTX_set_tlsext_servername_callback(made, note_name);
    return made;
  }();
  std::string name;
  const Owned<SSL> tls = own(SSL_new(context), SSL_free, "set TLS up");
  SSL_set_app_data(tls.get(), &name);
  SSL_set_bio(tls.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_null()));
  BIO_write(SSL_get_rbio(tls.get()), hello.data(), static_cast<int>(hello.size()));
  ERR_clear_error();
  if (SSL_get_error(tls.get(), SSL_accept(tls.get())) == SSL_ERROR_WANT_READ) return std::nullopt;
  return name;
}

std::string handshake_failure(const SSL* tls, unsigned long error) {
  if (const long result = SSL_get_verify_result(tls); result != X509_V_OK) {
    const bool lacks_root = result == X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY ||
                            result == X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT ||
                            result == X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN;
    return std::string("its certificate is not trusted: ") + X509_verify_cert_error_string(result) +
           (lacks_root ? ". Start berm with SSL_CERT_FILE naming its root" : "");
  }
  const char* reason = ERR_reason_error_string(error);
  return std::string("the TLS handshake failed") + (reason != nullptr ? std::string(": ") + reason : "");
}

}  // namespace berm
