#include "launcher/guards/proxy/tokens.h"

#include <sodium.h>

#include <algorithm>
#include <cstring>

#include "launcher/base/printing/diagnostics.h"
#include "launcher/base/processes/environment.h"
#include "launcher/base/processes/helper.h"
#include "launcher/guards/commands/outside.h"
#include "policy/git/plain_file.h"
#include "policy/support/clock.h"
#include "policy/support/encodings.h"
#include "policy/support/error.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// A shorter one would turn up by chance in replies, and be swapped there.
constexpr size_t kShortest = 8;
constexpr size_t kLongest = 16 * 1024;

// Programs check a token's prefix, such as "ghp_" or "sk-ant-api03-", its length and its alphabet.
std::string stand_in_for(const std::string& token) {
  constexpr std::string_view kHexadecimal = "0123456789abcdef";
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";
  constexpr std::string_view kCapitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
  constexpr size_t kLongestPrefix = 13;
  const bool is_hexadecimal = token.find_first_not_of("0123456789abcdef-") == std::string::npos;
  const std::string start = token.substr(0, std::min(kLongestPrefix, token.size() / 3));
  // A prefix is words in lower case, perhaps with a version. Anything else may be part of the secret.
  const std::string words =
      start.substr(0, start.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-"));
  const size_t kept = is_hexadecimal ? 0 : words.find_last_of("_-") + 1;
  std::string stand_in = token;
  for (size_t i = kept; i < token.size(); ++i) {
    const auto c = static_cast<unsigned char>(token[i]);
    if (isalnum(c) == 0) continue;
    // Which of its characters are digits, and which capitals, is also part of the secret.
    std::string alphabet(is_hexadecimal ? kHexadecimal : kHexadecimal.substr(0, 10));
    for (const std::string_view letters : {kLetters, kCapitals}) {
      if (!is_hexadecimal && token.find_first_of(letters, kept) != std::string::npos) alphabet += letters;
    }
    stand_in[i] = alphabet[randombytes_uniform(static_cast<uint32_t>(alphabet.size()))];
  }
  return stand_in;
}

std::string output_of(const std::vector<std::string>& given, const Image& image, const std::string& what) {
  std::vector<std::string> command;
  try {
    command = outside_command(image, given);
  } catch (const Error& error) {
    throw Error(what + ": " + error.what());
  }
  Helper helper(command, {.environment = outside_environment(image)});
  const std::optional<int> exit_code = helper.wait(60 * kSecond);
  if (exit_code == 0) return helper.output();
  throw Error(
      what + ": " + escaped(command[0]) +
      (exit_code ? " ended with status " + std::to_string(*exit_code) : " gave no answer in a minute"));
}

std::string value_of(const TokenRule& rule, const Image& image, const std::string& what) {
  if (rule.file.empty() && rule.command.empty()) return environment_value(rule.variable.c_str());
  const auto text =
      rule.file.empty() ? output_of(rule.command, image, what) : read_plain_file(rule.file, kLongest);
  if (!text) throw_errno(what + ": cannot read " + escaped(rule.file));
  const std::string line = text->substr(0, text->find_first_of("\r\n"));
  if (line.empty()) throw Error(what + ": its first line is empty");
  return line;
}

// Whether the server is surely one that `pattern` covers, and the way there is as safe as the user expects.
bool is_own_host(const HostPattern& pattern, const Server& server, const HttpRequest& request) {
  constexpr uint16_t kHttps = 443;
  const bool is_secure = !request.certified.empty();
  const bool is_local = server.address && server.address->is_loopback();
  if (!is_secure && !is_local && (pattern.covers_every_port() || server.port == kHttps)) return false;
  if (pattern.is_about_addresses()) return pattern.covers(server.called(""));
  // A shared server hands a request to whichever site it names.
  const bool is_proved = is_secure ? request.host == request.certified : server.is_known_as(request.host);
  return is_proved && pattern.covers({request.host, std::nullopt, server.port});
}

}  // namespace

Tokens::Tokens(const Policy::Credentials& credentials, const Image& image) {
  for (const TokenRule& rule : credentials.tokens) {
    const std::string what = escaped(rule.origin.where()) + ": the token " + escaped(rule.variable);
    const std::string token = value_of(rule, image, what);
    if (token.empty()) {
      log_warning(what + " is not set, so the run has none");
    } else {
      variables_.emplace_back(rule.variable, add(token, rule.hosts, what));
    }
  }
}

std::string Tokens::add(const std::string& token, const std::vector<std::string>& hosts,
                        const std::string& what, const Condition& condition) {
  const auto count = [&token](auto test) {
    return static_cast<size_t>(std::count_if(token.begin(), token.end(), test));
  };
  if (count([](unsigned char c) { return isalnum(c) != 0; }) < kShortest || token.size() > kLongest ||
      count([](unsigned char c) { return iscntrl(c) != 0; }) > 0) {
    throw Error(what +
                " cannot be disguised: it must be one line of at most 16 KiB, with 8 letters or digits");
  }
  const std::lock_guard lock(mutex_);
  // A helper may have read a stand-in from berm's own variables.
  auto known = std::ranges::find_if(
      tokens_, [&](const Token& each) { return each.secret.real == token || each.secret.stand_in == token; });
  if (known == tokens_.end()) {
    // Longest first, in case one token is part of another.
    const auto shorter = std::find_if(tokens_.begin(), tokens_.end(), [&](const Token& each) {
      return each.secret.real.size() < token.size();
    });
    known = tokens_.insert(shorter, Token{.secret = {stand_in_for(token), token}});
  }
  for (const std::string& host : hosts) {
    std::string problem;
    const HostPattern pattern = HostPattern::parse(host, problem);
    if (!problem.empty())
      throw Error((what + " has the bad host ").append(escaped(host)).append(": ").append(problem));
    const auto is_the_same = [&](const Use& use) {
      return use.rule == host && !use.condition.claims == !condition.claims;
    };
    if (std::ranges::none_of(known->uses, is_the_same)) known->uses.push_back({host, pattern, condition});
    if (std::ranges::count(hosts_, host) == 0) hosts_.push_back(host);
  }
  return known->secret.stand_in;
}

std::string Tokens::add_if_possible(const std::string& token, const std::vector<std::string>& hosts,
                                    const Condition& condition) {
  try {
    return add(token, hosts, "", condition);
  } catch (const Error&) {
    return token.empty() ? "" : "hidden-by-berm";
  }
}

void Tokens::disguise(std::vector<std::string>& environment) const {
  const std::lock_guard lock(mutex_);
  for (const Token& token : tokens_) {
    const Secret& secret = token.secret;
    for (std::string& entry : environment) entry = replaced(entry, secret.real, secret.stand_in);
    // In preload mode the run can read the supervisor's /proc/PID/environ.
    for (char** entry = environ; *entry != nullptr; ++entry) {
      const std::string text = replaced(*entry, secret.real, secret.stand_in);
      if (text != *entry) text.copy(*entry, text.size());
    }
  }
  for (const auto& [name, stand_in] : variables_) set_variable(environment, name, stand_in);
}

std::string Tokens::secrets_for(const Server& server, const HttpRequest& request, Caller& caller,
                                std::vector<Secret>& secrets) const {
  std::vector<Condition> conditions;
  std::unique_lock lock(mutex_);
  for (const auto& [secret, uses] : tokens_) {
    const Condition* chosen = nullptr;
    for (const Use& use : uses) {
      const bool is_claimed = use.condition.claims && use.condition.claims(request);
      if (is_own_host(use.host, server, request) &&
          (chosen == nullptr || is_claimed || (chosen->claims && !chosen->claims(request))))
        chosen = &use.condition;
    }
    if (chosen == nullptr) continue;
    const bool is_carried = request.shown.find(secret.stand_in) != std::string::npos ||
                            request.shown.find(percent_encoded(secret.stand_in)) != std::string::npos;
    // The host may have stored it, so every reply is searched.
    secrets.push_back({secret.stand_in, secret.real, !chosen->check || is_carried});
    if (chosen->check && is_carried) conditions.push_back(*chosen);
  }
  lock.unlock();
  for (const Condition& condition : conditions) {
    if (std::string refusal = condition.check(request, caller); !refusal.empty()) return refusal;
  }
  return "";
}

}  // namespace berm
