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

// The first kind replace what a program would trust, and the second add to it.
constexpr const char* kReplacing[] = {"SSL_CERT_FILE",  "CURL_CA_BUNDLE",      "REQUESTS_CA_BUNDLE",
                                      "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO",   "AWS_CA_BUNDLE",
                                      "PIP_CERT",       "CODEX_CA_CERTIFICATE"};
constexpr const char* kAdding[] = {"NODE_EXTRA_CA_CERTS", "DENO_CERT"};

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

std::string certificates_in(const std::set<std::string>& files) {
  std::set<std::string> certificates;
  for (const std::string& file : files)
    add_certificates(read_plain_file(file, kLargestFile).value_or(""), certificates);
  return join({certificates.begin(), certificates.end()}, "\n") + "\n";
}

}  // namespace

std::string trusted_roots() {
  std::set<std::string> files(std::begin(kSystemBundles), std::end(kSystemBundles));
  for (const char* variable : kReplacing) files.insert(environment_value(variable));
  for (const char* variable : kAdding) files.insert(environment_value(variable));
  for (const std::string& directory : split(environment_value("SSL_CERT_DIR"), ':')) {
    if (directory.empty()) continue;
    for (const DirectoryEntry& entry :
         list_directory(directory + "/.").value_or(std::vector<DirectoryEntry>()))
      files.insert(join_path(directory, entry.name));
  }
  return certificates_in(files);
}

void name_trust_bundle(std::vector<std::string>& environment, const std::string& directory,
                       const std::string& roots, const std::string& certificate) {
  // The dot keeps them from `rm -rf $TMPDIR/*`.
  const auto keep = [&directory](const std::string& name, const std::string& text) {
    std::string file = join_path(directory, ".berm-" + name);
    replace_file(file, text, 0444);
    return file;
  };
  const std::string bundle = keep("roots.pem", certificate + roots);
  for (const char* variable : kReplacing) set_variable(environment, variable, bundle);
  // Node reads its file at every start, and all the roots would slow that.
  std::set<std::string> added;
  for (const char* variable : kAdding) added.insert(environment_value(variable));
  const std::string extra = keep("extra.pem", certificate + certificates_in(added));
  for (const char* variable : kAdding) set_variable(environment, variable, extra);
  // wget on GnuTLS heeds none of those.
  const std::string named = environment_value("SYSTEM_WGETRC");
  const std::string settings =
      read_plain_file(named.empty() ? "/etc/wgetrc" : named, kLargestFile).value_or("");
  set_variable(environment, "SYSTEM_WGETRC",
               keep("wgetrc", settings + "\nca_certificate = " + bundle + "\n"));
}

}  // namespace berm
