#include "launcher/guards/credentials/config_formats.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>
#include <utility>

#include "policy/network/address.h"
#include "policy/support/encodings.h"
#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr const char* kBlanks = " \t\r\n";

std::string stripped(const std::string& text, const char* these = " \t\r\"'") {
  const size_t start = text.find_first_not_of(these);
  return start == std::string::npos ? "" : text.substr(start, text.find_last_not_of(these) + 1 - start);
}

// "${NPM_TOKEN}" stands for a variable, whose value is the secret.
std::string with_variables(std::string text) {
  for (size_t start = 0, end = 0; (start = text.find("${", start)) != std::string::npos &&
                                  (end = text.find('}', start)) != std::string::npos;) {
    const std::string name = text.substr(start + 2, text.find_first_of("}?:-", start) - start - 2);
    const std::string value = environment_value(name.c_str());
    text.replace(start, end + 1 - start, value);
    start += value.size();
  }
  return text;
}

// "user:password", or a token alone.
std::string disguised_login(const std::string& login, const std::vector<std::string>& hosts,
                            const Disguise& disguise) {
  const size_t colon = std::min(login.find(':'), login.size());
  const std::string name = login.substr(0, colon), password = login.substr(std::min(colon + 1, login.size()));
  return has_token_for_name(password) ? disguise(name, hosts) + login.substr(colon)
                                      : name + ":" + disguise(password, hosts);
}

std::string with_urls_disguised(std::string text, const Disguise& disguise) {
  const Disguise in_url = [&disguise](const std::string& secret, const std::vector<std::string>& hosts) {
    return percent_encoded(disguise(percent_decoded(secret), hosts));
  };
  for (size_t start = 0; (start = text.find("://", start)) != std::string::npos;) {
    start += 3;
    const std::string authority = text.substr(start, text.find_first_of("/ \t\r\n\"'", start) - start);
    if (const size_t at = authority.rfind('@'); at != std::string::npos)
      text.replace(start, at,
                   disguised_login(authority.substr(0, at), hosts_of_url("//" + authority), in_url));
  }
  return text;
}

// A comment may hold a secret that is no longer in use, or not yet.
std::vector<std::string> lines_without_comments(const std::string& text) {
  std::vector<std::string> lines = split(text, '\n');
  std::erase_if(lines, [](const std::string& line) {
    return stripped(line).starts_with('#') || stripped(line).starts_with(';');
  });
  return lines;
}

YAML::Node parsed_yaml(const std::string& text) {
  try {
    return YAML::Load(text);
  } catch (const YAML::Exception& failure) {
    throw Error("line " + std::to_string(failure.mark.line + 1) + " is not YAML");
  }
}

void disguise_yarn_section(YAML::Node section, std::vector<std::string> hosts, const Disguise& disguise,
                           int depth) {
  if (!section.IsMap() || depth > 4) return;
  if (const YAML::Node server = std::as_const(section)["npmRegistryServer"])
    hosts = hosts_of_url(server.Scalar());
  for (auto entry : section) {
    const std::string key = entry.first.Scalar(), value = with_variables(entry.second.Scalar());
    if (key == "npmAuthToken") entry.second = disguise(value, hosts);
    if (key == "npmAuthIdent" && value.find(':') != std::string::npos)
      entry.second = disguised_login(value, hosts, disguise);
    if (key == "npmAuthIdent" && value.find(':') == std::string::npos)
      entry.second = base64(disguised_login(from_base64(value).value_or(""), hosts, disguise));
    disguise_yarn_section(entry.second, key.find("//") == std::string::npos ? hosts : hosts_of_url(key),
                          disguise, depth + 1);
  }
}

}  // namespace

std::vector<std::string> hosts_of_url(const std::string& url) {
  const size_t slashes = url.find("//");
  if (slashes == std::string::npos) return {};
  std::string authority = url.substr(slashes + 2, url.find_first_of("/?#", slashes + 2) - slashes - 2);
  authority.erase(0, authority.rfind('@') + 1);
  std::optional<Destination> destination = Destination::parse(authority);
  if (!destination) return {};
  if (!destination->port) destination->port = url.starts_with("http:") ? 80 : 443;
  return {destination->text()};
}

std::string disguised_npmrc(const std::string& text, const Disguise& disguise) {
  struct Setting {
    std::string key, value;
  };
  // npm has "key=value", and yarn has "key value".
  const auto setting_in = [](const std::string& line) {
    const std::string bare = stripped(line, kBlanks);
    const size_t end = std::min(bare.find_first_of("= \t"), bare.size());
    return Setting{stripped(bare.substr(0, end)),
                   stripped(bare.substr(std::min(bare.find_first_not_of("= \t", end), bare.size())))};
  };
  std::vector<std::string> lines = lines_without_comments(text), registry;
  for (const std::string& line : lines) {
    if (const Setting setting = setting_in(line); setting.key == "registry")
      registry = hosts_of_url(setting.value);
  }
  for (std::string& line : lines) {
    const auto [key, written] = setting_in(line);
    const std::string name = lower_case(key.substr(key.rfind(':') + 1)), value = with_variables(written);
    const std::vector<std::string> hosts = key.starts_with("//") ? hosts_of_url(key) : registry;
    std::string stand_in;
    if (name == "_authtoken") stand_in = disguise(value, hosts);
    if (name == "_auth") stand_in = base64(disguised_login(from_base64(value).value_or(""), hosts, disguise));
    if (name == "_password") stand_in = base64(disguise(from_base64(value).value_or(""), hosts));
    if (name == "key" || name == "otp") stand_in = disguise(value, {});
    // A proxy's password goes to no host that berm opens.
    if (name.ends_with("proxy"))
      line = with_urls_disguised(
          line, [&](const std::string& secret, const auto&) { return disguise(secret, {}); });
    if (!stand_in.empty() && !written.empty()) line.replace(line.rfind(written), written.size(), stand_in);
    if (stand_in.empty() && !name.ends_with("proxy")) line = with_urls_disguised(line, disguise);
  }
  return join(lines, "\n");
}

std::string disguised_yarnrc_yml(const std::string& text, const Disguise& disguise) {
  const YAML::Node root = parsed_yaml(text);
  disguise_yarn_section(root, {}, disguise, 0);
  return root.IsMap() ? with_urls_disguised(YAML::Dump(root), disguise) + "\n" : "";
}

std::string disguised_python_ini(const std::string& text, const Disguise& disguise) {
  std::vector<std::string> lines = lines_without_comments(text);
  std::map<size_t, std::vector<std::string>> hosts;  // by section
  std::map<size_t, bool> token_is_name;
  for (const bool disguises : {false, true}) {
    size_t section = 0;
    for (std::string& line : lines) {
      section += line.starts_with('[') ? 1 : 0;
      const size_t mark = std::min(line.find_first_of("=:"), line.size());
      const std::string key = lower_case(stripped(line.substr(0, mark)));
      const std::string value = stripped(line.substr(std::min(mark + 1, line.size())), kBlanks);
      if (!disguises && key == "repository") hosts[section] = hosts_of_url(value);
      if (!disguises && key == "password") token_is_name[section] = has_token_for_name(value);
      if (disguises)
        line = key == (token_is_name[section] ? "username" : "password")
                   ? line.substr(0, mark + 1) + " " + disguise(value, hosts[section])
                   : with_urls_disguised(line, disguise);
    }
  }
  return join(lines, "\n");
}

std::string disguised_netrc(const std::string& text, const Disguise& disguise) {
  std::string_view rest = text;
  const auto next_word = [&rest] {
    rest.remove_prefix(std::min(rest.find_first_not_of(kBlanks), rest.size()));
    const bool is_quoted = rest.starts_with('"');
    std::string word;
    size_t at = is_quoted ? 1 : 0;
    for (; at < rest.size() &&
           (is_quoted ? rest[at] != '"' : isspace(static_cast<unsigned char>(rest[at])) == 0);
         ++at)
      word += rest[is_quoted && rest[at] == '\\' && at + 1 < rest.size() ? ++at : at];
    rest.remove_prefix(std::min(at + 1, rest.size()));
    return word;
  };
  const auto skip_to = [&rest](std::string_view end) {
    rest.remove_prefix(std::min(rest.find(end), rest.size()));
  };
  const auto written = [](const std::string& word) {
    return word.find_first_of(" \t\"") == std::string::npos
               ? word
               : '"' + replaced(replaced(word, "\\", "\\\\"), "\"", "\\\"") + '"';
  };
  std::vector<std::map<std::string, std::string>> entries;
  while (rest.find_first_not_of(kBlanks) != std::string_view::npos) {
    if (rest[rest.find_first_not_of(kBlanks)] == '#') {
      rest.remove_prefix(rest.find('#'));
      skip_to("\n");
      continue;
    }
    const std::string word = next_word();
    if (word == "macdef") skip_to("\n\n");
    if (word == "default") entries.emplace_back();
    if (word == "machine") entries.push_back({{word, next_word()}});
    if (!entries.empty() && (word == "login" || word == "password" || word == "account"))
      entries.back()[word] = next_word();
  }
  std::string copy;
  for (auto& entry : entries) {
    const std::vector<std::string> hosts(entry.count("machine"),
                                         entry.contains("machine") ? entry["machine"] : "");
    const std::string secret = has_token_for_name(entry["password"]) ? "login" : "password";
    copy += hosts.empty() ? "default" : "machine " + written(hosts[0]);
    for (const char* key : {"login", "password", "account"}) {
      if (entry[key].empty()) continue;
      copy.append(" ").append(key).append(" ").append(written(
          key == secret || key == std::string_view("account") ? disguise(entry[key], hosts) : entry[key]));
    }
    copy += "\n";
  }
  return copy;
}

std::vector<std::string> gh_hosts_for(const std::string& host) {
  if (host.find(':') != std::string::npos || IpAddress::parse(host)) return {host};
  return {host + ":443", "api." + host + ":443", "uploads." + host + ":443"};
}

std::string disguised_gh_hosts(const std::string& text, const Disguise& disguise,
                               const std::function<std::string(const std::string& host)>& fetch) {
  YAML::Node root = parsed_yaml(text);
  if (!root.IsMap()) return "";
  for (auto entry : root) {
    const std::string host = entry.first.Scalar();
    const auto disguise_in = [&](YAML::Node login, const std::string& otherwise) {
      const std::string token =
          login.IsMap() && std::as_const(login)["oauth_token"] ? login["oauth_token"].Scalar() : otherwise;
      if (!token.empty()) login["oauth_token"] = disguise(token, gh_hosts_for(host));
    };
    if (!entry.second.IsMap()) continue;
    const YAML::Node& known = entry.second;
    disguise_in(entry.second, known["oauth_token"] ? "" : fetch(host));
    if (!known["users"] || !known["users"].IsMap()) continue;
    for (auto user : entry.second["users"]) disguise_in(user.second, "");
  }
  return YAML::Dump(root) + "\n";
}

}  // namespace berm
