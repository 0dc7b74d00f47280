#include "launcher/guards/proxy/trust_bundle.h"

#include <set>

#include "launcher/base/processes/environment.h"
#include "policy/git/plain_file.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t kLargestFile = 16 << 20;

constexpr const char* kVariables[] = {
    "SSL_CERT_FILE",     "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS",
    "CARGO_HTTP_CAINFO", "AWS_CA_BUNDLE",  "DENO_CERT",          "PIP_CERT",       "CODEX_CA_CERTIFICATE"};

// Debian's, Fedora's, openSUSE's and Alpine's.
constexpr const char* kSystemBundles[] = {"/etc/ssl/certs/ca-certificates.crt",
                                          "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
                                          "/etc/ssl/cert.pem"};

// Such a file may hold a private key too, and the run will read the bundle.
void add_certificates(const std::string& text, std::set<std::string>& certificates) {
  constexpr std::string_view kEnd = "-----END CERTIFICATE-----";
  for (size_t at = 0; (at = text.find("-----BEGIN CERTIFICATE-----", at)) != std::string::npos;) {
    const size_t end = text.find(kEnd, at);
    if (end == std::string::npos) return;
    certificates.insert(text.substr(at, end + kEnd.size() - at));
    at = end;
  }
}

}  // namespace

std::string trusted_roots() {
  std::set<std::string> files(std::begin(kSystemBundles), std::end(kSystemBundles));
  for (const char* variable : kVariables) files.insert(environment_value(variable));
  for (const std::string& directory : split(environment_value("SSL_CERT_DIR"), ':')) {
    for (const DirectoryEntry& entry :
         list_directory(directory + "/.").value_or(std::vector<DirectoryEntry>())) {
      if (!directory.empty()) files.insert(join_path(directory, entry.name));
    }
  }
  std::set<std::string> certificates;
  for (const std::string& file : files)
    add_certificates(read_plain_file(file, kLargestFile).value_or(""), certificates);
  return join({certificates.begin(), certificates.end()}, "\n") + "\n";
}

void name_trust_bundle(std::vector<std::string>& environment, const std::string& directory,
                       const std::string& roots, const std::string& certificate) {
  const std::string file = join_path(directory, "berm-certificates.pem");
  replace_file(file, certificate + roots, 0444);
  for (const char* variable : kVariables) set_variable(environment, variable, file);
}

}  // namespace berm
