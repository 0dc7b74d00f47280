#include "policy/compile/request_data.h"

#include <sys/stat.h>

#include <algorithm>

#include "policy/compile/expand.h"
#include "policy/compile/merge.h"
#include "policy/network/root_variables.h"
#include "policy/presets/presets.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

Draft preset_alone(const std::string& name) {
  Draft draft;
  merge_layers({{.root = find_preset(name).value(), .origin = {.file = "preset " + name, .preset = true}}},
               draft);
  return draft;
}

// A policy that extends the preset has its entries already.
template <typename Entry>
void put_beneath(std::vector<Entry>& entries, const std::vector<Entry>& lower) {
  const auto is_from_it = [&](const Entry& entry) { return entry.origin.file == lower.at(0).origin.file; };
  if (std::none_of(entries.begin(), entries.end(), is_from_it))
    entries.insert(entries.begin(), lower.begin(), lower.end());
}

}  // namespace

void add_request_data(Draft& draft) {
  for (const Rule& kind : draft.approval.ask) {
    if (kind.text == "purchase" || kind.text == "send_email")
      put_beneath(draft.http.ask, preset_alone(kind.text).http.ask);
  }
  if (!draft.spend.is_metered()) return;
  const Draft models = preset_alone("models");
  put_beneath(draft.spend.hosts, models.spend.hosts);
  put_beneath(draft.spend.prices, models.spend.prices);
}

void resolve_tokens(Draft& draft, PathRuleBuilder& builder, const Origin& lock) {
  for (TokenRule& token : draft.credentials.tokens) {
    for (std::string& word : token.command) {
      if (word.starts_with('~')) word = expand_or_fail(word, token.origin);
    }
    if (token.file.empty()) continue;
    token.file = expand_or_fail(token.file, token.origin);
    if (!token.file.starts_with('/')) token.file = join_path(draft.workspace, token.file);
    builder.add({PathClass::kDeny, "", "", kRuleLocked, token.file, lock}, token.file);
  }
  const Policy::Credentials& credentials = draft.credentials;
  if (credentials.tokens.empty() && credentials.lend.empty() && credentials.ask.empty()) return;
  // Whoever can add a root can have the next run's tokens sent to a server of their own.
  const auto lock_roots = [&](const char* variable) {
    const std::string named = environment_value(variable);
    if (struct stat status{}; stat(named.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
    const std::string file = named.starts_with('/') ? named : real_path(named);
    builder.add({PathClass::kReadOnly, "", "", kRuleLocked, file, lock}, file);
  };
  std::ranges::for_each(kVariablesOfAllRoots, lock_roots);
  std::ranges::for_each(kVariablesOfMoreRoots, lock_roots);
}

}  // namespace berm
