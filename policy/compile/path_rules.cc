#include "policy/compile/path_rules.h"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "policy/compile/complaint.h"
#include "policy/compile/expand.h"
#include "policy/engine/matcher.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr std::pair<std::string_view, const char*> kMovable[] = {{"~/.config/", "XDG_CONFIG_HOME"},
                                                                 {"~/.cache/", "XDG_CACHE_HOME"},
                                                                 {"~/.local/share/", "XDG_DATA_HOME"},
                                                                 {"~/.local/state/", "XDG_STATE_HOME"}};

auto priority(const PathRule& rule) {
  return std::tuple(rule.flags & kRuleLocked, rule.origin.layer, -static_cast<int>(rule.path_class));
}

std::string_view undotted_name(std::string_view path) {
  const std::string_view name = name_of(path);
  return name.substr(name.starts_with('.') ? 1 : 0);
}

std::vector<DirectoryEntry> entries_of(const std::string& directory) {
  return list_directory(directory).value_or(std::vector<DirectoryEntry>());
}

}  // namespace

std::optional<PathRule> moved_by_variable(const PathRule& written) {
  for (const auto& [prefix, variable] : kMovable) {
    if (!written.text.starts_with(prefix)) continue;
    const std::string moved = environment_value(variable);
    if (!moved.starts_with('/') || join_path(moved, "") == join_path(home_directory(), prefix.substr(2)))
      break;
    PathRule twin = written;
    twin.text = std::string("$").append(variable).append(written.text, prefix.size() - 1);
    return twin;
  }
  return std::nullopt;
}

PathRuleBuilder::PathRuleBuilder(Policy& policy) : policy_(policy), rules_(policy.filesystem.rules) {
  if (const std::string home = home_directory(); !home.empty()) home_ = resolver_.resolve(home).real;
  std::vector<PathRule> written = std::exchange(rules_, {});
  rules_.reserve(written.size() + 64);
  literal_.reserve(written.size() + 64);
  for (const PathRule& rule : written) {
    if (rule.origin.preset && rule.path_class != PathClass::kDeny)
      opened_[expand(rule.text, rule.origin).text] = rule.origin.layer;
  }
  for (const PathRule& rule : written) add_written(rule);

  // These steps depend on what the other rules say, and add more.
  const size_t count = rules_.size();
  for (size_t i = 0; i < count; ++i) {
    const PathRule& rule = rules_[i];
    if (!rule.glob.empty() && rule.path_class != PathClass::kDeny &&
        literal_class(rule.base) == PathClass::kDeny) {
      reopen(PathRule(rule));
    }
  }
  for (size_t i = 0; i < count; ++i) {
    if (rules_[i].origin.preset && rules_[i].path_class == PathClass::kDeny)
      hide_link_targets(PathRule(rules_[i]));
  }
}

void PathRuleBuilder::finish_grants() {
  for (size_t i = 0, count = rules_.size(); i < count; ++i) {
    if (is_changeable(rules_[i].path_class)) allow_parents(PathRule(rules_[i]));
  }
  for (const PathRule& rule : unfollowed_) {
    if (is_changeable(literal_class(rule.base))) continue;
    warn(rule, "is a symlink, which a preset's grant does not follow. If " + escaped(rule.base) +
                   " should be writable, add it to " + key_for(rule.path_class));
  }
}

// With `base` absolute, but not yet real.
std::optional<PathRule> PathRuleBuilder::expanded(PathRule rule, bool may_drop) const {
  const Expansion expansion = expand(rule.text, rule.origin);
  if (!expansion.missing.empty()) {
    if (may_drop) return std::nullopt;
    fail_missing(expansion, rule.text, rule.origin);
  }
  rule.base = expansion.text;
  if (expansion.wildcard != std::string::npos) {
    rule.base.resize(expansion.text.rfind('/', expansion.wildcard) + 1);
    std::vector<std::string> names = split(std::string_view(expansion.text).substr(rule.base.size()), '/');
    std::erase_if(names, [](const std::string& name) { return name.empty() || name == "."; });
    if (std::find(names.begin(), names.end(), "..") != names.end()) {
      fail_at(rule.origin, in_quotes(rule.text) + " has .. after a wildcard, which can match no real path");
    }
    while (!names.empty() && names.back() == "**") names.pop_back();
    rule.glob = join(names, "/");
  }
  if (!rule.base.starts_with('/')) rule.base = join_path(policy_.workspace, rule.base);
  return rule;
}

std::optional<PathRule> PathRuleBuilder::resolved(PathRule rule, bool may_drop) {
  auto result = expanded(std::move(rule), may_drop);
  if (result) result->base = resolver_.resolve(result->base).real;
  return result;
}

void PathRuleBuilder::add_written(const PathRule& written) {
  const bool grants = is_changeable(written.path_class);
  auto rule = expanded(written, grants || written.origin.preset);
  if (!rule) return;
  const std::string path = rule->base;
  if (!written.origin.preset) {
    check_spelling(*rule);
    if (grants && rule->origin.line > 0) note_link(*rule, resolver_.resolve(path).real);
    return add(std::move(*rule), path);
  }
  if (written.path_class == PathClass::kDeny) {
    if (is_taken_back(written)) return;
    add_preset_denial(*rule);
  } else {
    grants ? add_preset_grant(std::move(*rule)) : add(std::move(*rule), path);
  }
  if (const auto twin = moved_by_variable(written)) add_written(*twin);
}

// An agent's preset opens the login that `secrets` hides. Left in, the denial would still split the
// directory.
bool PathRuleBuilder::is_taken_back(const PathRule& rule) const {
  const auto found = opened_.find(expand(rule.text, rule.origin).text);
  return found != opened_.end() && found->second > rule.origin.layer;
}

// A variable may name several stores, as KUBECONFIG does, or none, by naming /dev/null.
void PathRuleBuilder::add_preset_denial(const PathRule& rule) {
  const bool is_list = rule.text == "$KUBECONFIG";
  for (std::string& path : is_list ? split(environment_value("KUBECONFIG"), ':') : std::vector{rule.base}) {
    if (path.empty() || path == "/dev/null") continue;
    add(rule, path.starts_with('/') ? path : join_path(policy_.workspace, path));
  }
}

// A run may replace a cache that it was granted by a symlink, and so aim the next run's grant. Links that
// only root could have made are safe; and people keep an agent's directory, by its own name, with their
// dotfiles.
void PathRuleBuilder::add_preset_grant(PathRule rule) {
  const Resolver::Place place = resolver_.resolve(rule.base);
  const std::string_view parent = parent_of(place.name);
  const bool of_system = parent == "/" || parent == "/dev" || parent == "/var";
  const bool of_agent =
      rule.origin.file == "preset " + policy_.agent && undotted_name(place.real) == undotted_name(place.name);
  rule.base = place.real;
  if (place.name == place.real || of_system || of_agent) return append(std::move(rule));
  unfollowed_.push_back(std::move(rule));
}

void PathRuleBuilder::add(PathRule rule, std::string_view path) {
  Resolver::Place place = resolver_.resolve(path);
  if (place.name != place.real && !is_changeable(rule.path_class) && rule.glob.empty()) {
    rule.base = std::move(place.name);
    append(rule);
    // `ln -s /dev/null ~/.netrc` must not take the device away.
    if (is_within(place.real, "/dev") && !is_within(place.real, "/dev/shm")) return;
  }
  rule.base = std::move(place.real);
  append(std::move(rule));
}

void PathRuleBuilder::append(PathRule rule) {
  if (rule.glob.empty()) {
    const auto [best, added] = literal_.try_emplace(rule.base, rules_.size());
    if (!added && priority(rule) > priority(rules_[best->second])) best->second = rules_.size();
  }
  rules_.push_back(std::move(rule));
}

const PathRule* PathRuleBuilder::literal_rule(std::string_view path) const {
  for (std::string at(path);; at.resize(parent_of(at).size())) {
    if (const auto found = literal_.find(at); found != literal_.end()) return &rules_[found->second];
    if (at.size() <= 1) return nullptr;
  }
}

PathClass PathRuleBuilder::literal_class(std::string_view path) const {
  const PathRule* const rule = literal_rule(path);
  if (rule == nullptr) return PathClass::kReadOnly;
  const bool is_hidden_name = hidden_names_open_ && is_within(home_, rule->base) && path != home_ &&
                              relative_to(path, home_).starts_with('.');
  return is_hidden_name ? PathClass::kLenient : rule->path_class;
}

// A clone or an earlier run may have planted the link.
void PathRuleBuilder::note_link(const PathRule& rule, const std::string& real) {
  if (!is_within(rule.base, policy_.workspace)) return;
  std::string at = policy_.workspace;
  for (const std::string& name : split(relative_to(rule.base, policy_.workspace), '/')) {
    const Resolver::Place place = resolver_.resolve(join_path(at, name));
    at = place.real;
    if (place.name == place.real || !is_within(place.name, policy_.workspace)) continue;
    granted_links_.push_back(rule.text + " -> " + std::string(relative_to(real, policy_.workspace)));
    if (!is_within(real, policy_.workspace) && !is_changeable(literal_class(real))) {
      warn(rule, "goes through a symlink in the workspace, and so grants " + escaped(real) +
                     ". Name that path itself if you mean it");
    }
    return;
  }
}

void PathRuleBuilder::check_spelling(const PathRule& rule) {
  const std::string& text = rule.text;
  const auto follows = [&](std::string_view first, std::string_view second) {
    const size_t at = text.find(first);
    return at != std::string::npos && text.find(second, at) != std::string::npos;
  };
  const bool other_glob = follows("[", "]") || follows("{", ",") || text.starts_with('!');
  const bool several = follows(", ", "") || follows(" - ", "") || text.find('\n') != std::string::npos;
  const bool odd = text.find('\\') != std::string::npos || text.starts_with(' ') || text.ends_with(' ') ||
                   text.starts_with('-') || text.find("\u00a0") != std::string::npos;
  if (!(other_glob || several || odd) || (rule.glob.empty() && resolver_.resolve(rule.base).exists)) return;
  warn(rule, other_glob ? "is taken literally but for *, ? and **; write a rule for each alternative"
             : several  ? "is taken as one path; write a list as [a, b]"
                        : "is taken literally, with its spaces, dashes and backslashes");
}

// Beneath a deny only a literal rule reopens, so a preset's glob is replaced by the names that it matches
// now.
void PathRuleBuilder::reopen(const PathRule& rule) {
  if (!rule.origin.preset) {
    return warn(rule, "has no effect: it lies beneath a deny, which only a path without wildcards reopens");
  }
  if (rule.glob.find('/') != std::string::npos || rule.glob == "**") return;
  if (is_within(policy_.workspace, rule.base) || !resolver_.resolve(rule.base).exists) return;
  for (const DirectoryEntry& entry : entries_of(rule.base)) {
    if (!glob_matches(rule.glob, entry.name)) continue;
    PathRule literal = rule;
    literal.glob.clear();
    add(std::move(literal), join_path(rule.base, entry.name));
  }
}

// Dotfile managers fill ~/.ssh with symlinks to files that live elsewhere.
void PathRuleBuilder::hide_link_targets(const PathRule& rule) {
  if (!rule.glob.empty() || !resolver_.resolve(rule.base).exists) return;
  for (const DirectoryEntry& entry : entries_of(rule.base)) {
    if (entry.type != DT_LNK) continue;
    const std::string link = join_path(rule.base, entry.name);
    struct stat status {};
    if (literal_class(link) != PathClass::kDeny || stat(link.c_str(), &status) != 0) continue;
    const std::string target = real_path(link);
    if (S_ISREG(status.st_mode) && literal_class(target) != PathClass::kDeny) add(rule, target);
  }
}

// On a fresh account ~/.cache/pip can be made only after ~/.cache.
void PathRuleBuilder::allow_parents(const PathRule& rule) {
  if (home_.empty() || !is_within(rule.base, home_)) return;
  Origin origin = rule.origin;
  origin.layer = 0;  // any rule that was written outranks this one
  std::string parent(rule.glob.empty() ? parent_of(rule.base) : rule.base);
  for (; parent.size() > home_.size(); parent.resize(parent_of(parent).size())) {
    if (literal_.contains(parent) || resolver_.resolve(parent).exists) return;
    if (literal_class(parent) != PathClass::kReadOnly) return;
    append(
        {PathClass::kReadOnly, parent, "", kRuleMayMakeDirectory, "~" + parent.substr(home_.size()), origin});
  }
}

void PathRuleBuilder::warn(const PathRule& rule, const std::string& text) {
  policy_.warnings.push_back(complaint(rule.origin, in_quotes(rule.text) + " " + text));
}

}  // namespace berm
