#include "policy/compile/home_rules.h"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "policy/commands/grammar.h"
#include "policy/engine/matcher.h"
#include "policy/git/config.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr const char* kHomeKey = "preset.home";
constexpr int kLowestLayer = 0;  // so that `~/.*` never outranks `~/.ssh`

class HomeRules {
 public:
  HomeRules(Draft& draft, PathRuleBuilder& builder)
      : draft_(draft), builder_(builder), origin_(draft.origins.at(kHomeKey)) {
    origin_.layer = kLowestLayer;
  }

  void add_all(const std::vector<PathRule>& written) {
    for (const PathRule& rule : written) {
      if (rule.path_class == PathClass::kLenient) open_up(rule);
    }
    for (const PathRule& rule : written) {
      if (rule.path_class == PathClass::kReadOnly) close_off(rule);
    }
    for (const Rule& rule : draft_.preset.read_only_if_present) protect_present(rule);
    protect_checkouts();
    protect_sockets(environment_value("XDG_RUNTIME_DIR"));
    for (const std::string& directory : split(environment_value("PATH"), ':')) protect_programs(directory);
    protect_git_settings();
    hold_links();
  }

 private:
  const std::vector<DirectoryEntry>& entries_of(const std::string& directory) {
    const auto [found, added] = listings_.try_emplace(directory);
    if (added) found->second = list_directory(directory).value_or(std::vector<DirectoryEntry>());
    return found->second;
  }

  // Whether no rule says more of the path than a preset says of the whole home directory or machine.
  bool is_unclaimed(const std::string& real) const {
    const PathRule* const rule = builder_.literal_rule(real);
    if (rule == nullptr || !rule->origin.preset) return false;
    if (rule->origin.layer == kLowestLayer) return true;
    return is_within(builder_.home(), rule->base) &&
           (rule->path_class == PathClass::kReadOnly || rule->path_class == PathClass::kGuarded);
  }

  // No run can make a root a symlink, so one that is was the user's doing, and is followed.
  void open_up(const PathRule& written) {
    auto rule = builder_.resolved(written, true);
    if (!rule || !is_unclaimed(rule->base)) return;
    if (rule->glob.empty()) {
      if (is_within(builder_.home(), rule->base)) return;  // XDG_CACHE_HOME=~
      roots_.push_back(rule->base);
    } else if (rule->base == builder_.home()) {
      builder_.note_hidden_names_open();
    }
    builder_.append(std::move(*rule));
  }

  void close_off(const PathRule& written) {
    const auto rule = builder_.resolved(written, true);
    if (!rule) return;
    if (rule->glob.empty()) return protect_real(rule->base, rule->text, rule->origin);
    if (!is_unclaimed(rule->base)) return;
    builder_.append(*rule);
    protect_link_targets(*rule);
  }

  bool is_open(const std::string& real) const {
    return builder_.literal_class(real) == PathClass::kLenient && is_unclaimed(real);
  }

  // Whether it is, or holds, a place that all tools share, as the prefix of ~/.local/bin does.
  bool is_shared(const std::string& real) const {
    return std::any_of(roots_.begin(), roots_.end(),
                       [&](const std::string& root) { return is_within(root, real); });
  }

  void protect_real(const std::string& real, const std::string& why, const Origin& origin) {
    if (is_open(real)) builder_.append({PathClass::kReadOnly, real, "", 0, why, origin});
  }

  void protect_real(const std::string& real, const std::string& why) { protect_real(real, why, origin_); }

  void protect(const std::string& path, const std::string& why) {
    protect_real(builder_.resolver().resolve(path).real, why);
  }

  template <typename Visit>
  void for_each_match(const std::string& directory, std::string_view glob, Visit visit) {
    const std::string_view pattern = take_until(glob, '/');
    for (const DirectoryEntry& entry : entries_of(directory)) {
      if (!glob_matches(pattern, entry.name)) continue;
      const std::string path = join_path(directory, entry.name);
      if (glob.empty()) {
        visit(path, entry.type);
      } else if (entry.type == DT_DIR || entry.type == DT_LNK) {
        const std::string real = entry.type == DT_DIR ? path : builder_.resolver().resolve(path).real;
        if (is_open(real)) for_each_match(real, glob, visit);
      }
    }
  }

  // A pattern matches the name of a link such as ~/.bashrc, but a write goes to its target.
  void protect_link_targets(const PathRule& rule) {
    for_each_match(rule.base, rule.glob, [&](const std::string& path, unsigned char type) {
      if (type == DT_LNK) protect(path, rule.text);
    });
  }

  void protect_present(const Rule& written) {
    const auto rule = builder_.resolved({.text = written.text, .origin = written.origin}, true);
    if (!rule) return;
    if (rule->glob.empty() && builder_.resolver().resolve(rule->base).exists)
      protect(rule->base, written.text);
    if (rule->glob.empty()) return;
    for_each_match(rule->base, rule->glob,
                   [&](const std::string& path, unsigned char) { protect(path, written.text); });
  }

  // Dotfiles, shell frameworks and version managers are projects, and run from where they lie.
  void protect_checkouts() {
    std::vector<std::string> parents = roots_;
    parents.push_back(builder_.home());
    for (const std::string& parent : parents) {
      for_each_match(parent, "*", [&](const std::string& path, unsigned char type) {
        if (type != DT_DIR || !is_open(path) || is_shared(path)) return;
        if (access(join_path(path, ".git").c_str(), F_OK) == 0) protect_real(path, "a git checkout");
      });
    }
  }

  // Undo could not give a socket its server back, and one put in its place would get that server's clients.
  void protect_sockets(const std::string& given) {
    if (!given.starts_with('/')) return;
    const std::string directory = builder_.resolver().resolve(given).real;
    if (!is_open(directory)) return;
    for (const char* const glob : {"*", "*/*"}) {
      for_each_match(directory, glob, [&](const std::string& path, unsigned char type) {
        if (type == DT_SOCK) protect_real(path, "a socket of the session");
      });
    }
  }

  // A program is more than its file: its libraries lie beside its directory, and a shim leads to a version.
  void protect_installation(const std::string& directory) {
    const std::string prefix(parent_of(directory));
    if (!is_among(name_of(directory), "bin|sbin|shims") || is_shared(prefix) || !is_open(prefix)) return;
    for (const DirectoryEntry& entry : entries_of(prefix)) {
      if (is_among(entry.name, "bin|lib|lib64|libexec|pyvenv.cfg|env|versions|installs|plugins"))
        protect(join_path(prefix, entry.name), "an installation on PATH");
    }
  }

  void protect_programs(const std::string& given) {
    if (!given.starts_with('/')) return;
    const std::string directory = builder_.resolver().resolve(given).real;
    if (!is_within(directory, builder_.home()) && !is_open(directory)) return;
    protect_installation(directory);
    protect_real(directory, "a directory on PATH");
    for (const DirectoryEntry& entry : entries_of(directory)) {
      if (entry.type != DT_LNK) continue;
      const std::string program = builder_.resolver().resolve(join_path(directory, entry.name)).real;
      protect_installation(std::string(parent_of(program)));
      protect_real(program, "a program on PATH");
    }
  }

  void protect_git_settings() {
    const std::string none = join_path(builder_.home(), ".git");
    const GitConfig config({builder_.home(), none, none});
    for (const std::string& file : config.included) protect(file, "a file that git's config includes");
    for (const GitConfigEntry& entry : config.entries) {
      const bool is_absolute = entry.value.starts_with('/') || entry.value.starts_with("~/");
      if (is_absolute && is_among(entry.key, "core.hookspath|core.attributesfile|init.templatedir"))
        protect(git_config_path(entry.value, "/"), entry.key);
    }
  }

  // Rules are about real paths. A run that replaced a link on the way to one would step around it, or aim
  // the next run's grant.
  void hold_links() {
    for (const std::string& link : builder_.resolver().links())
      protect_real(link, "a symlink that a rule goes through");
  }

  Draft& draft_;
  PathRuleBuilder& builder_;
  Origin origin_;
  std::vector<std::string> roots_;  // of the lenient rules with no wildcard
  std::map<std::string, std::vector<DirectoryEntry>> listings_;
};

}  // namespace

std::vector<PathRule> take_home_rules(Draft& draft) {
  std::vector<PathRule> taken;
  if (!draft.preset.home) return taken;
  const int layer = draft.origins.at(kHomeKey).layer;
  std::erase_if(draft.filesystem.rules, [&](const PathRule& rule) {
    if (rule.origin.layer != layer) return false;
    taken.push_back(rule);
    taken.back().origin.layer = kLowestLayer;
    if (auto twin = moved_by_variable(taken.back())) taken.push_back(std::move(*twin));
    return true;
  });
  return taken;
}

void add_home_rules(const std::vector<PathRule>& written, Draft& draft, PathRuleBuilder& builder) {
  if (!written.empty() && !builder.home().empty()) HomeRules(draft, builder).add_all(written);
}

}  // namespace berm
