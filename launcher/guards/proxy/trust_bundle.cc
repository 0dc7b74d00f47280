#include "launcher/guards/proxy/trust_bundle.h"

#include <set>

#include "launcher/base/processes/environment.h"
#include "launcher/guards/commands/programs.h"
#include "policy/git/plain_file.h"
#include "policy/network/root_variables.h"
#include "policy/support/encodings.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t kLargestFile = 16 << 20;

// The settings that the variables outrank, by file and key.
constexpr std::pair<const char*, const char*> kSettings[] = {{"~/.npmrc", "cafile"},
                                                             {"/etc/npmrc", "cafile"},
                                                             {"/usr/etc/npmrc", "cafile"},
                                                             {"/usr/local/etc/npmrc", "cafile"},
                                                             {"~/.gitconfig", "sslcainfo"},
                                                             {"~/.config/git/config", "sslcainfo"},
                                                             {"/etc/gitconfig", "sslcainfo"},
                                                             {"~/.config/pip/pip.conf", "cert"},
                                                             {"~/.pip/pip.conf", "cert"},
                                                             {"/etc/pip.conf", "cert"},
                                                             {"~/.cargo/config.toml", "cainfo"}};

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

std::string at_home(const std::string& path) {
  return path.starts_with("~/") ? environment_value("HOME") + path.substr(1) : path;
}

// All these tools write a setting as KEY = VALUE on a line.
std::vector<std::string> values_in(const std::string& file, std::string_view key) {
  const auto bare = [](std::string text) {
    constexpr const char* kAround = " \t\r\"'";
    text.erase(text.find_last_not_of(kAround) + 1);
    return text.erase(0, text.find_first_not_of(kAround));
  };
  std::vector<std::string> values;
  for (const std::string& line : split(read_plain_file(file, kLargestFile).value_or(""), '\n')) {
    const size_t equals = line.find('=');
    if (equals != std::string::npos && lower_case(bare(line.substr(0, equals))) == key)
      values.push_back(at_home(bare(line.substr(equals + 1))));
  }
  return values;
}

}  // namespace

std::string trusted_roots(const Image* out_of_reach) {
  const auto is_doubtful = [out_of_reach](const std::string& file) {
    return out_of_reach != nullptr &&
           !is_beyond_reach(*out_of_reach, file.starts_with('/') ? file : real_path(file));
  };
  std::set<std::string> files(std::begin(kSystemBundles), std::end(kSystemBundles));
  for (const char* variable : kVariablesOfAllRoots) files.insert(environment_value(variable));
  for (const char* variable : kVariablesOfMoreRoots) files.insert(environment_value(variable));
  for (const auto& [file, key] : kSettings) {
    for (std::string& named : values_in(at_home(file), key)) {
      if (!is_doubtful(at_home(file))) files.insert(std::move(named));
    }
  }
  for (const std::string& directory : split(environment_value("SSL_CERT_DIR"), ':')) {
    if (directory.empty()) continue;
    for (const DirectoryEntry& entry :
         list_directory(directory + "/.").value_or(std::vector<DirectoryEntry>()))
      files.insert(join_path(directory, entry.name));
  }
  std::erase_if(files, is_doubtful);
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
  for (const char* variable : kVariablesOfAllRoots) set_variable(environment, variable, bundle);
  // Node reads its file at every start, and all the roots would slow that.
  std::set<std::string> added;
  for (const char* variable : kVariablesOfMoreRoots) added.insert(environment_value(variable));
  const std::string extra = keep("extra.pem", certificate + certificates_in(added));
  for (const char* variable : kVariablesOfMoreRoots) set_variable(environment, variable, extra);
  // wget on GnuTLS heeds none of those.
  const std::string named = environment_value("SYSTEM_WGETRC");
  const std::string settings =
      read_plain_file(named.empty() ? "/etc/wgetrc" : named, kLargestFile).value_or("");
  set_variable(environment, "SYSTEM_WGETRC",
               keep("wgetrc", settings + "\nca_certificate = " + bundle + "\n"));
}

}  // namespace berm
