#include "launcher/guards/agents/restrictions.h"

#include <algorithm>

#include "policy/compile/path_rules.h"
#include "policy/engine/matcher.h"
#include "policy/image/compiled_image.h"
#include "policy/network/host_rules.h"
#include "policy/support/error.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Words = std::vector<std::string>;

std::vector<PathRule> path_rules(const Restrictions& restrictions, const Origin& origin,
                                 const std::string& workspace) {
  Policy own{.workspace = workspace};
  for (const std::string& text : restrictions.hidden)
    own.filesystem.rules.push_back({.path_class = PathClass::kDeny, .text = text, .origin = origin});
  for (const std::string& text : restrictions.read_only)
    own.filesystem.rules.push_back({.path_class = PathClass::kReadOnly, .text = text, .origin = origin});
  const PathRuleBuilder builder(own);
  return std::move(own.filesystem.rules);
}

// The deepest rule wins, so a read-only one could uncover part of what is hidden, and a deeper grant would
// outrank it.
void add_path_rules(std::vector<PathRule> added, Policy& policy) {
  if (added.empty()) return;
  const CompiledImage before(policy);
  for (PathRule& rule : added) {
    if (rule.path_class == PathClass::kReadOnly) {
      if (match_path(before.get(), rule.base).path_class == PathClass::kDeny) continue;
      if (!rule.glob.empty()) rule.origin.layer = 0;
    }
    for (PathRule& other : policy.filesystem.rules) {
      const bool is_covered = rule.glob.empty() && is_within(other.base, rule.base);
      if (is_covered && is_changeable(other.path_class) && is_within(rule.base, policy.workspace)) {
        other.path_class = rule.path_class;
        other.origin.file = rule.origin.file;
        other.origin.line = 0;
      }
    }
    policy.filesystem.rules.push_back(std::move(rule));
  }
}

std::string listed(const Words& names) {
  constexpr size_t kMostShown = 3;
  Words shown;
  for (size_t i = 0; i < std::min(names.size(), kMostShown); ++i) shown.push_back(escaped(names[i]));
  return join(shown, ", ") +
         (names.size() > kMostShown ? " and " + std::to_string(names.size() - kMostShown) + " more" : "");
}

}  // namespace

Words impose(const Restrictions& restrictions, const std::string& source, Policy& policy) {
  Origin origin{.file = source};
  for (const PathRule& rule : policy.filesystem.rules)
    origin.layer = std::max(origin.layer, rule.origin.layer);
  for (const std::string& host : restrictions.denied_hosts) {
    if (const auto problem = host_rule_problem(host)) throw Error("\"" + escaped(host) + "\": " + *problem);
  }
  add_path_rules(path_rules(restrictions, origin, policy.workspace), policy);

  Words phrases;
  if (restrictions.only_hosts && !policy.network.only) {
    Words hosts = *restrictions.only_hosts;
    std::erase_if(hosts, [](const std::string& host) { return host_rule_problem(host).has_value(); });
    std::vector<Rule>& only = policy.network.only.emplace();
    for (const std::string& host : hosts) only.push_back({.text = host, .origin = origin});
    phrases.push_back("closes the network but for the model" +
                      (hosts.empty() ? "" : " and " + listed(hosts)));
  }
  for (const std::string& host : restrictions.denied_hosts)
    policy.network.deny.push_back({.text = host, .origin = origin});
  for (const std::string& name : restrictions.hidden_variables)
    policy.env.deny.push_back({.text = name, .origin = origin});

  Words hidden = restrictions.hidden;
  for (const std::string& name : restrictions.hidden_variables) hidden.push_back("$" + name);
  if (!restrictions.denied_hosts.empty()) phrases.push_back("denies " + listed(restrictions.denied_hosts));
  if (!hidden.empty()) phrases.push_back("hides " + listed(hidden));
  if (!restrictions.read_only.empty()) {
    const bool all = restrictions.read_only == Words{"."};
    phrases.push_back("keeps " + (all ? "the workspace" : listed(restrictions.read_only)) + " read-only");
  }
  return phrases;
}

}  // namespace berm
