#include "policy/network/request_rules.h"

#include <algorithm>
#include <span>
#include <tuple>

#include "policy/engine/matcher.h"
#include "policy/support/encodings.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Kind = RequestVerdict::Kind;
using Names = std::vector<std::string>;

// Sets `has_dots` if the path goes back up, which servers do not all read alike.
Names names_in(std::string_view path, bool* has_dots = nullptr) {
  Names names;
  for (std::string name : split(replaced(percent_decoded(path), "\\", "/"), '/')) {
    name.resize(std::min(name.find(';'), name.size()));
    if (name == "..") {
      if (has_dots != nullptr) *has_dots = true;
      if (!names.empty()) names.pop_back();
    } else if (!name.empty() && name != ".") {
      names.push_back(std::move(name));
    }
  }
  return names;
}

// `reached[i]` says whether the pattern so far can match the first i names.
bool path_matches(const Names& pattern, const Names& names, bool any_case) {
  std::vector<bool> reached(names.size() + 1);
  reached[0] = true;
  for (const std::string& part : pattern) {
    if (part == "**") {
      std::fill(std::find(reached.begin(), reached.end(), true), reached.end(), true);
      continue;
    }
    for (size_t i = names.size(); i > 0; --i) {
      reached[i] = reached[i - 1] && (any_case ? glob_matches(lower_case(part), lower_case(names[i - 1]))
                                               : glob_matches(part, names[i - 1]));
    }
    reached[0] = false;
  }
  return reached.back();
}

}  // namespace

std::string normalised_path(std::string_view path) { return "/" + join(names_in(path), "/"); }

RequestRules::Entry RequestRules::entry_for(std::string_view text, std::string& problem) {
  Names words = split(text, ' ');
  std::erase(words, "");
  const auto is_method = [](const std::string& word) {
    return word == "*" ||
           std::all_of(word.begin(), word.end(), [](unsigned char c) { return isalpha(c) != 0; });
  };
  if (words.size() != 2 || !is_method(words[0])) {
    problem =
        "write a method, or *, and then a host with any port and path, as in \"DELETE example.org/v1/**\"";
    return {};
  }
  const std::string& place = words[1];
  const size_t slash = place.find("://") == std::string::npos ? place.find('/') : std::string::npos;
  Entry entry{.method = lower_case(words[0]), .host_text = place.substr(0, slash)};
  entry.host = HostPattern::parse(entry.host_text, problem);
  const std::string path = slash == std::string::npos ? "/**" : place.substr(slash);
  if (path.find_first_of("?#") != std::string::npos) problem = "a rule names a path, not a query";
  entry.names = names_in(path);
  for (const std::string& name : entry.names)
    entry.fixed += name.size() - std::count(name.begin(), name.end(), '*');
  return entry;
}

std::string request_rule_problem(std::string_view text) {
  std::string problem;
  RequestRules::entry_for(text, problem);
  return problem;
}

RequestRules::RequestRules(const Policy& policy) : http_(policy.http) {
  std::string problem;
  const auto add = [&](const Rule& rule, std::string_view text, Kind kind, RuleKey key) -> Entry& {
    Entry& entry = entries_.emplace_back(entry_for(text, problem));
    entry.verdict = {kind, key, &rule};
    return entry;
  };
  for (const Rule& rule : http_.allow) add(rule, rule.text, Kind::kAllow, RuleKey::kHttpAllow);
  for (const Rule& rule : http_.ask) add(rule, rule.text, Kind::kAsk, RuleKey::kHttpAsk);
  for (const Rule& rule : http_.deny) add(rule, rule.text, Kind::kDeny, RuleKey::kHttpDeny);
  for (const Rule& rule : policy.approval.ask) {
    if (rule.text == "form_submission")
      add(rule, "POST *", Kind::kAsk, RuleKey::kApprovalAsk).forms_only = true;
  }
  for (const Rule& rule : http_.block_downloads_from)
    no_downloads_.push_back(HostPattern::parse(rule.text, problem));
}

RequestVerdict RequestRules::judge(const std::string& method, const Destination& server,
                                   std::string_view path, bool is_form) const {
  bool has_dots = false;
  const Names names = names_in(path, &has_dots);
  const auto rank = [](const Entry& entry) {
    const int layer = entry.forms_only ? 0 : entry.verdict.rule->origin.layer;
    return std::tuple(layer, entry.host.specificity(), entry.fixed, entry.method != "*", entry.verdict.kind);
  };
  const Entry* ruling = nullptr;
  for (const Entry& entry : entries_) {
    // Where servers differ, a refusal takes the wider reading and an exception the narrower.
    const bool allows = entry.verdict.kind == Kind::kAllow;
    if ((entry.method != "*" && entry.method != lower_case(method)) || (entry.forms_only && !is_form) ||
        (allows && has_dots) || !entry.host.covers(server) || !path_matches(entry.names, names, !allows)) {
      continue;
    }
    if (ruling == nullptr || rank(entry) > rank(*ruling)) ruling = &entry;
  }
  return ruling == nullptr ? RequestVerdict() : ruling->verdict;
}

const Rule* RequestRules::blocks_downloads(const Destination& server) const {
  for (size_t i = 0; i < no_downloads_.size(); ++i) {
    if (no_downloads_[i].covers(server)) return &http_.block_downloads_from[i];
  }
  return nullptr;
}

std::vector<std::string> RequestRules::hosts() const {
  std::vector<std::string> hosts;
  for (const Entry& entry : entries_) {
    if (entry.verdict.kind != Kind::kAllow) hosts.push_back(entry.host_text);
  }
  for (const Rule& rule : http_.block_downloads_from) hosts.push_back(rule.text);
  return hosts;
}

}  // namespace berm
