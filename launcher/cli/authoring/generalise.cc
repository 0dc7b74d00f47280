#include "launcher/cli/authoring/generalise.h"

#include <algorithm>
#include <map>

#include "policy/compile/expand.h"
#include "policy/network/address.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr std::string_view kSharedInHome[] = {".cache",     ".config",      ".local",       ".local/bin",
                                              ".local/lib", ".local/share", ".local/state", "bin",
                                              "Desktop",    "Documents",    "Downloads"};
constexpr std::string_view kSharedInSystem[] = {"/usr", "/var", "/run/user"};

bool is_shared(std::string_view directory, std::string_view workspace, std::string_view home) {
  if (is_within(workspace, directory) || is_within(home, directory) || parent_of(directory) == "/")
    return true;
  if (std::count(std::begin(kSharedInHome), std::end(kSharedInHome), relative_to(directory, home)) > 0)
    return true;
  return std::any_of(std::begin(kSharedInSystem), std::end(kSharedInSystem), [&](std::string_view root) {
    return directory == root || parent_of(directory) == root || parent_of(directory) == "/usr/local";
  });
}

// Without the list of public suffixes, a short label is taken for one, as in co.uk.
std::string domain_of(const std::string& name) {
  const std::string domain = name.substr(name.find('.') + 1);
  const size_t dot = domain.find('.');
  return dot != std::string::npos && dot > 3 ? domain : "";
}

}  // namespace

std::string own_directory(std::string_view path, std::string_view workspace) {
  if (is_within(path, workspace)) return std::string(workspace);
  const std::string home = real_path(home_directory());
  std::string_view widest;
  for (std::string_view at = parent_of(path); !is_shared(at, workspace, home); at = parent_of(at))
    widest = at;
  return std::string(widest);
}

std::string common_directory(const std::set<std::string>& directories) {
  std::string_view common = *directories.begin();
  for (const std::string& directory : directories) {
    while (!is_within(directory, common)) common = parent_of(common);
  }
  return std::string(common);
}

std::set<std::string> fold_companions(const std::set<std::string>& rules) {
  std::set<std::string> folded;
  for (auto rule = rules.begin(); rule != rules.end();) {
    const std::string& first = *rule;
    bool has_companions = false;
    for (++rule; rule != rules.end() && rule->starts_with(first + "."); ++rule) has_companions = true;
    folded.insert(first);
    if (has_companions) folded.insert(first + ".*");
  }
  return folded;
}

std::set<std::string> host_rules_for(const std::set<std::string>& targets) {
  constexpr size_t kHostsForADomain = 3;
  std::set<std::string> rules;
  std::map<std::string, std::set<std::string>> domains;
  for (const std::string& target : targets) {
    const auto destination = Destination::parse(target);
    if (!destination) continue;
    const uint16_t port = destination->port.value_or(443);
    if (destination->name.empty() || (port != 80 && port != 443)) {
      rules.insert(destination->text());
    } else {
      domains[domain_of(destination->name)].insert(destination->name);
    }
  }
  for (const auto& [domain, names] : domains) {
    if (!domain.empty() && names.size() >= kHostsForADomain) {
      rules.insert("*." + domain);
    } else {
      rules.insert(names.begin(), names.end());
    }
  }
  return rules;
}

uint64_t with_headroom(uint64_t count) {
  const uint64_t wanted = count + count / 4 + 1;
  uint64_t step = 5;
  while (step * 20 < wanted) step *= 10;
  return (wanted + step - 1) / step * step;
}

}  // namespace berm
