#include "launcher/guards/credentials/config_copies.h"

#include <unistd.h>

#include "launcher/base/printing/diagnostics.h"
#include "launcher/base/processes/environment.h"
#include "launcher/base/processes/helper.h"
#include "launcher/guards/commands/outside.h"
#include "launcher/guards/credentials/config_formats.h"
#include "policy/engine/matcher.h"
#include "policy/git/plain_file.h"
#include "policy/support/clock.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t kLargestConfig = 1 << 20;

std::string variable_or(const char* name, const std::string& otherwise) {
  const std::string value = environment_value(name);
  return value.empty() ? otherwise : value;
}

// gh now keeps its tokens in the desktop's keyring.
std::string token_from_gh(const Image& image, const std::string& host) {
  try {
    Helper gh(outside_command(image, {"gh", "auth", "token", "--hostname=" + host}),
              {.environment = outside_environment(image)});
    return gh.wait(3 * kSecond) == 0 ? split(gh.output(), '\n')[0] : "";
  } catch (const Error&) {
    return "";
  }
}

}  // namespace

ConfigCopies::ConfigCopies(const Image& image, Lender& lender, Tokens& tokens) {
  const auto disguise_for = [&](const std::string& credential) -> Disguise {
    return [&lender, &tokens, credential](const std::string& secret, const std::vector<std::string>& hosts) {
      return tokens.add_if_possible(
          secret, hosts, {[&lender, credential](const HttpRequest& request, Caller& caller) {
            return lender.borrow(credential, "log in to " + escaped(request.host), caller);
          }});
    };
  };
  using Format = std::function<std::string(const std::string&, const Disguise&)>;
  const auto add = [&](const std::string& credential, const std::string& file, const Format& format,
                       const std::string& variable = "") {
    if (!lender.offers(credential) || access(file.c_str(), F_OK) != 0) return;
    const std::string path = real_path(file);
    // What the run can read anyway needs no copy, and what it can write must not say where a token goes.
    if (match_path(image, path).path_class != PathClass::kDeny) return;
    try {
      const auto text = read_plain_file(path, kLargestConfig);
      if (!text) throw_errno("it cannot be read");
      copies_.push_back({path, format(*text, disguise_for(credential)), variable});
    } catch (const Error& error) {
      log_warning(escaped(file) + " stays hidden: " + error.what());
    }
  };

  const std::string home = environment_value("HOME"),
                    config = variable_or("XDG_CONFIG_HOME", home + "/.config");
  add("npm", variable_or("NPM_CONFIG_USERCONFIG", variable_or("npm_config_userconfig", home + "/.npmrc")),
      disguised_npmrc);
  add("npm", home + "/.yarnrc", disguised_npmrc);
  add("npm", home + "/.yarnrc.yml", disguised_yarnrc_yml);
  for (const std::string& file : {home + "/.pypirc", home + "/.pip/pip.conf", config + "/pip/pip.conf"})
    add("pypi", file, disguised_python_ini);
  add("netrc", variable_or("NETRC", home + "/.netrc"), disguised_netrc, "NETRC");

  const std::string gh = variable_or("GH_CONFIG_DIR", config + "/gh");
  const size_t before = copies_.size();
  add(
      "gh", gh + "/hosts.yml",
      [&](const std::string& text, const Disguise& disguise) {
        return disguised_gh_hosts(text, disguise,
                                  [&](const std::string& host) { return token_from_gh(image, host); });
      },
      "GH_CONFIG_DIR");
  if (copies_.size() > before) {
    const std::string directory(parent_of(copies_.back().path));
    copies_.push_back(
        {directory + "/config.yml", read_plain_file(gh + "/config.yml", kLargestConfig).value_or("")});
  }
  for (const std::string name :
       {"GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"}) {
    const std::string token = environment_value(name.c_str());
    const std::string host =
        name.find("ENTERPRISE") == std::string::npos ? "github.com" : environment_value("GH_HOST");
    if (!token.empty() && !host.empty() && lender.offers("gh")) disguise_for("gh")(token, gh_hosts_for(host));
  }
}

void ConfigCopies::write(const std::string& directory, std::vector<std::string>& environment) const {
  for (const Copy& copy : copies_) {
    const std::string file = directory + copy.path, parent(parent_of(file));
    make_directories(parent);
    replace_file(file, copy.text);
    if (!copy.variable.empty())
      set_variable(environment, copy.variable, copy.variable.ends_with("_DIR") ? parent : file);
  }
}

}  // namespace berm
