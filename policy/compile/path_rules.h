#pragma once

// Turns path rules as they were written into rules about real paths.

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "policy/compile/resolver.h"
#include "policy/model/policy.h"

namespace berm {

// A preset's rule under ~/.config and its kin also holds where an XDG variable has moved that directory.
std::optional<PathRule> moved_by_variable(const PathRule& written);

// Fills a policy's filesystem.rules, and adds to its warnings. Methods throw Error.
class PathRuleBuilder {
 public:
  // Replaces the rules, which have only their class, text and origin, by real ones.
  explicit PathRuleBuilder(Policy& policy);

  // Adds a rule about an absolute path. One that restricts also holds a symlink at that path in place.
  void add(PathRule rule, std::string_view path);

  // Adds a rule whose base is real.
  void append(PathRule rule);

  // A rule as written, with its base made real. Nothing if it names an unset variable and may be dropped.
  std::optional<PathRule> resolved(PathRule rule, bool may_drop);

  // Once every grant is there: lets their missing parents be made, and warns of those that were dropped.
  void finish_grants();

  // The rule without wildcards that governs a real path, if any. It lasts until the next is added.
  const PathRule* literal_rule(std::string_view path) const;
  // What that rule says; kReadOnly if there is none.
  PathClass literal_class(std::string_view path) const;
  // Has literal_class() take `~/.*` for lenient, so that what must be protected there is.
  void note_hidden_names_open() { hidden_names_open_ = true; }

  // "name -> target" for each symlink in the workspace that a file's granting rule goes through.
  const std::vector<std::string>& granted_links() const { return granted_links_; }

  Resolver& resolver() { return resolver_; }
  const std::string& home() const { return home_; }  // real, or ""

 private:
  std::optional<PathRule> expanded(PathRule rule, bool may_drop) const;
  void add_written(const PathRule& written);
  bool is_taken_back(const PathRule& rule) const;
  void add_preset_denial(const PathRule& rule);
  void add_preset_grant(PathRule rule);
  void note_link(const PathRule& rule, const std::string& real);
  void check_spelling(const PathRule& rule);
  void reopen(const PathRule& rule);
  void hide_link_targets(const PathRule& rule);
  void allow_parents(const PathRule& rule);
  void warn(const PathRule& rule, const std::string& text);

  Policy& policy_;
  std::vector<PathRule>& rules_;
  Resolver resolver_;
  std::string home_;
  bool hidden_names_open_ = false;
  std::unordered_map<std::string, size_t> literal_;  // the rule that wins at each path
  std::unordered_map<std::string, int> opened_;      // the last layer in which a preset opens each path
  std::vector<PathRule> unfollowed_;
  std::vector<std::string> granted_links_;
};

}  // namespace berm
