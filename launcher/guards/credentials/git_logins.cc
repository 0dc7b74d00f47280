#include "launcher/guards/credentials/git_logins.h"

#include <algorithm>
#include <map>

#include "launcher/base/processes/environment.h"
#include "launcher/guards/commands/outside.h"
#include "launcher/guards/credentials/config_formats.h"
#include "policy/git/plain_file.h"
#include "policy/network/request_rules.h"
#include "policy/support/encodings.h"
#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// "" unless it is a URL of the web.
std::string origin_of(const std::string& url) {
  if (!url.starts_with("https://") && !url.starts_with("http://")) return "";
  const size_t start = url.find("//") + 2;
  const std::string authority = url.substr(start, url.find_first_of("/\r", start) - start);
  return hosts_of_url(url).empty() ? "" : url.substr(0, start) + authority.substr(authority.rfind('@') + 1);
}

// "key=value" lines.
std::map<std::string, std::string> attributes_in(const std::string& text) {
  std::map<std::string, std::string> attributes;
  for (const std::string& line : split(text, '\n')) {
    if (const size_t equals = line.find('='); equals != std::string::npos)
      attributes[line.substr(0, equals)] = line.substr(equals + 1);
  }
  return attributes;
}

enum class GitService : uint8_t { kNone, kFetch, kPush };

// A host may serve its API beside git, where a path can end in any file's name.
GitService service_of(const HttpRequest& request) {
  const std::string path = normalised_path(request.path);
  if (request.methods.size() != 1 || path.starts_with("/api/") || path.find("/_apis/") != std::string::npos ||
      request.path.find_first_of(";\\") != std::string::npos ||
      percent_decoded(request.path).find("/..") != std::string::npos)
    return GitService::kNone;
  const bool posts = request.methods[0] == "POST";
  if (posts && path.ends_with("/git-receive-pack")) return GitService::kPush;
  const bool fetches = (posts && path.ends_with("/git-upload-pack")) ||
                       (request.methods[0] == "GET" && path.ends_with("/info/refs")) ||
                       path.find(".git/info/lfs/") != std::string::npos;
  return fetches ? GitService::kFetch : GitService::kNone;
}

bool names_helper(const GitConfigEntry& entry) {
  return entry.key.starts_with("credential.") && entry.key.ends_with(".helper") && !entry.value.empty();
}

}  // namespace

GitLogins::GitLogins(const ErrandServices& services, Tokens& tokens) : services_(services), tokens_(tokens) {
  const std::vector<GitConfigEntry>& entries = services.git.all().entries;
  if (std::ranges::none_of(entries, names_helper) ||
      (!services.lender.offers("git-fetch") && !services.lender.offers("git-push")))
    return;
  for (const auto& entry : entries) {
    const std::string& key = entry.key;
    if (key.starts_with("remote.") && (key.ends_with(".url") || key.ends_with(".pushurl")))
      origins_.insert(origin_of(entry.value));
    if (names_helper(entry) && key != "credential.helper")
      origins_.insert(origin_of(key.substr(11, key.size() - 18)));
  }
  for (const std::string& file : {git_config_path("~/.git-credentials", "/"), git_user_file("credentials")}) {
    for (const std::string& line : split(read_plain_file(file, 1 << 20).value_or(""), '\n'))
      origins_.insert(origin_of(line));
  }
  origins_.erase("");
  for (const std::string& origin : origins_) tokens.expect(hosts_of_url(origin).at(0));
}

std::string GitLogins::borrow_for(const HttpRequest& request, Caller& caller) const {
  const std::string host = escaped(request.host);
  Lender& lender = services_.lender;
  if (service_of(request) == GitService::kPush) return lender.borrow("git-push", "push to " + host, caller);
  if (service_of(request) == GitService::kFetch)
    return lender.borrow(lender.offers("git-fetch") ? "git-fetch" : "git-push", "fetch from " + host, caller);
  return "berm: the user's git login for " + host + " is lent only for git's own requests.";
}

Errand GitLogins::fill(const std::string& description, Caller& caller) {
  const Image& image = services_.gate.rules().image;
  std::map<std::string, std::string> asked = attributes_in(description);
  const std::string origin = asked["protocol"] + "://" + asked["host"];
  if (!origins_.contains(origin)) return {};
  std::string question;
  for (const char* key : {"protocol", "host", "path", "username"}) {
    const std::string& value = asked[key];
    if (std::ranges::any_of(value, [](unsigned char c) { return c < ' '; }))
      throw Error("the login that is asked for is malformed");
    if (!value.empty()) question += key + ("=" + value + "\n");
  }
  // Only these settings count, as they were at the start.
  std::vector<std::string> command{"git"};
  for (const GitConfigEntry& entry : services_.git.trusted(image).entries) {
    if (!entry.key.starts_with("credential.") || entry.doubtful) continue;
    const std::string program = entry.value.substr(entry.value.starts_with('!') ? 1 : 0);
    if (names_helper(entry)) require_beyond_reach(image, plain_words(program).value_or(split(program, ' ')));
    command.insert(command.end(), {"-c", entry.key + "=" + entry.value});
  }
  command.insert(command.end(), {"credential", "fill"});
  std::vector<std::string> environment = outside_environment(image);
  std::erase_if(environment, [](const std::string& each) {
    return each.starts_with("GIT_") || each.starts_with("SSH_ASKPASS=");
  });
  environment.insert(environment.end(),
                     {"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_TERMINAL_PROMPT=0"});
  // What a helper prints may hold the secret, so none of it goes back.
  std::map<std::string, std::string> found = attributes_in(
      OutsideProgram(image, command, {.input = question, .environment = environment}).finish(caller).output);
  if (!found.contains("password")) return {};
  const auto disguise = [&](const std::string& secret) {
    return tokens_.add_if_possible(
        secret, hosts_of_url(origin),
        {[this](const HttpRequest& request, Caller& sender) { return borrow_for(request, sender); },
         [](const HttpRequest& request) { return service_of(request) != GitService::kNone; }});
  };
  const bool is_in_name = has_token_for_name(found["password"]);
  return {.output = "username=" + (is_in_name ? disguise(found["username"]) : found["username"]) +
                    "\npassword=" + (is_in_name ? found["password"] : disguise(found["password"])) + "\n"};
}

}  // namespace berm
