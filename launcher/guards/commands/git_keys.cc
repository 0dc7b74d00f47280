#include "launcher/guards/commands/git_keys.h"

#include <algorithm>

#include "policy/commands/grammar.h"

namespace berm {
namespace {

struct Section {
  std::string_view name;
  std::string_view keys;  // "*" is all of them
};

constexpr Section kHarmless[] = {
    {"advice|branch|color|column|extensions|feature|grep|i18n|pack|status|user|author|committer", "*"},
    {"remote",
     "url|pushurl|fetch|push|pushdefault|tagopt|prune|prunetags|promisor|partialclonefilter|gh-resolved"},
    {"core",
     "repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|"
     "safecrlf|eol|quotepath|longpaths|sparsecheckout|sparsecheckoutcone|whitespace|abbrev|commentchar|"
     "untrackedcache|preloadindex|splitindex|commitgraph|compression|trustctime"},
    {"submodule", "url|active|branch|update|recurse|fetchjobs|ignore|shallow"},
    {"commit|tag", "gpgsign|verbose|cleanup|sort"},
    {"apply", "whitespace"},
    {"blame", "ignorerevsfile|date|showemail|markignoredlines|markunblamablelines"},
    {"diff", "algorithm|renames|renamelimit|colormoved|context|noprefix|mnemonicprefix|submodule"},
    {"fetch", "prune|prunetags|parallel|recursesubmodules|writecommitgraph"},
    {"gpg", "format"},
    {"http", "postbuffer|version|lowspeedlimit|lowspeedtime"},
    {"gc|maintenance", "auto"},
    {"index", "sparse|version"},
    {"init", "defaultbranch"},
    {"lfs", "repositoryformatversion|access|locksverify"},
    {"log", "date|decorate|follow|abbrevcommit"},
    {"merge", "ff|conflictstyle|log|renames|renamelimit|autostash"},
    {"pull", "rebase|ff"},
    {"push", "default|autosetupremote|followtags"},
    {"rebase", "autostash|autosquash|updaterefs"},
    {"rerere", "enabled|autoupdate"},
};

// "ext::sh -c …" has git run a transport helper.
bool names_helper(std::string_view url) {
  const size_t colons = url.find("::");
  return colons != std::string_view::npos && url.find_first_of("/[@") > colons;
}

bool is_harmless(const GitConfigEntry& entry, bool is_submodule, bool is_bare) {
  const std::string_view key = entry.key;
  const std::string_view value = entry.value;
  const std::string_view section = key.substr(0, key.find('.'));
  const std::string_view name = key.substr(key.rfind('.') + 1);
  if (key.starts_with("filter.lfs.")) {  // as `git lfs install --local` sets them
    return is_among(value,
                    "true|git-lfs clean -- %f|git-lfs smudge -- %f|git-lfs smudge --skip -- %f|"
                    "git-lfs filter-process|git-lfs filter-process --skip") &&
           (name == "required") == (value == "true");
  }
  if (key == "core.sharedrepository") return true;
  if (key == "receive.denynonfastforwards") return value == "true";  // `git init --shared` sets both
  if (key == "core.worktree") return is_submodule;
  if (section == "remote" && name == "mirror") return is_bare;  // `git clone --mirror`
  if (is_among(name, "url|pushurl|remote|pushremote|pushdefault") && names_helper(value)) return false;
  if (name == "push" && (value.starts_with('+') || value.starts_with(':'))) return false;
  if (name == "update" && value.starts_with('!')) return false;
  return std::any_of(std::begin(kHarmless), std::end(kHarmless), [&](const Section& harmless) {
    return is_among(section, harmless.name) && (harmless.keys == "*" || is_among(name, harmless.keys));
  });
}

}  // namespace

std::optional<std::string> harmful_difference(const std::vector<GitConfigEntry>& before,
                                              const std::vector<GitConfigEntry>& after, bool is_submodule) {
  const GitConfigEntry bare{"core.bare", "true"};
  const bool is_bare = std::count(before.begin(), before.end(), bare) != 0 &&
                       std::count(after.begin(), after.end(), bare) != 0;
  const auto others = [&](std::vector<GitConfigEntry> entries) {
    std::erase_if(entries,
                  [&](const GitConfigEntry& entry) { return is_harmless(entry, is_submodule, is_bare); });
    return entries;
  };
  // In order, since the last value of a key is the one in force.
  const std::vector<GitConfigEntry> old = others(before);
  const std::vector<GitConfigEntry> now = others(after);
  const auto at = std::mismatch(old.begin(), old.end(), now.begin(), now.end());
  if (at.first == old.end() && at.second == now.end()) return std::nullopt;
  return now.size() < old.size() ? at.first->key : at.second->key;
}

}  // namespace berm
