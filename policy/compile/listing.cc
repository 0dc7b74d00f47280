#include "policy/compile/listing.h"

#include <algorithm>
#include <cctype>

#include "policy/compile/entries.h"
#include "policy/compile/expand.h"
#include "policy/compile/keys.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Type = ListedKey::Type;

struct Lister {
  Draft& draft;
  ListedKey& listed;

  void single(Type type, std::string text) const {
    listed.type = type;
    listed.values.push_back({std::move(text), listed.origin});
  }
  void rules(const std::vector<Rule>& all) const {
    listed.type = Type::kList;
    for (const Rule& rule : all) listed.values.push_back({rule.text, rule.origin, "", rule.message});
  }
  void path(const PathRule& rule) const {
    const std::string whole = rule.glob.empty() ? rule.base : join_path(rule.base, rule.glob);
    listed.values.push_back({short_path(whole, draft.workspace), rule.origin, whole});
  }

  void operator()(const QuantityKey& key) const {
    const uint64_t value = key.field(draft);
    single(key.unit == Unit::kCount && value != kUnlimited ? Type::kCount : Type::kText,
           format_quantity(value, key.unit));
  }
  void operator()(const RateKey& key) const { single(Type::kText, format_rate(key.field(draft))); }
  void operator()(const FlagKey& key) const { single(Type::kFlag, key.field(draft) ? "true" : "false"); }
  void operator()(const ChoiceKey& key) const {
    single(Type::kText, std::string(key.words()[key.chosen(draft)]));
  }
  void operator()(const FileKey& key) const {
    single(Type::kText, key.field(draft).empty() ? "none" : key.field(draft));
  }
  void operator()(const KeystrokeKey& key) const { single(Type::kText, key.field(draft)); }
  void operator()(const RulesKey& key) const {
    rules(key.field(draft));
    if (&key.field(draft) != &draft.approval.ask) return;
    for (const PathRule& rule : draft.approval.paths) path(rule);
  }
  void operator()(const OnlyKey& key) const {
    const auto& only = key.field(draft);
    only ? rules(*only) : single(Type::kText, "none");
  }
  void operator()(const PathsKey& key) const {
    listed.type = Type::kList;
    for (const PathRule& rule : draft.filesystem.rules) {
      if (rule.path_class == key.path_class) path(rule);
    }
  }
  void operator()(const WordsKey& key) const {
    listed.type = Type::kList;
    for (const std::string& word : key.field(draft)) listed.values.push_back({word, listed.origin});
  }
  void operator()(const TokensKey& /*key*/) const {
    listed.type = Type::kEntries;
    for (const TokenRule& token : draft.credentials.tokens)
      listed.values.push_back({token_text(token), token.origin});
  }
  void operator()(const PricesKey& /*key*/) const {
    listed.type = Type::kTable;
    const auto& prices = draft.spend.prices;
    for (auto price = prices.begin(); price != prices.end(); ++price) {
      if (std::none_of(price + 1, prices.end(),
                       [&](const ModelPrice& later) { return later.model == price->model; }))
        listed.values.push_back({price_text(*price), price->origin});
    }
  }
};

void add_line(std::string& text, std::string line, const std::optional<Origin>& origin) {
  constexpr size_t kCommentColumn = 52;
  line.resize(std::max(line.size() + 2, kCommentColumn), ' ');
  text.append(line).append("# ").append(origin ? escaped(origin->where()) : "default").append("\n");
}

}  // namespace

std::vector<ListedKey> list_policy(const Policy& policy) {
  Draft draft;
  static_cast<Policy&>(draft) = policy;
  std::vector<ListedKey> all;
  for (const Key& key : all_keys()) {
    if (key.for_presets_only()) continue;
    ListedKey& listed = all.emplace_back(ListedKey{.name = key.name});
    if (const auto set = policy.origins.find(std::string(key.name)); set != policy.origins.end())
      listed.origin = set->second;
    std::visit(Lister{draft, listed}, key.type);
  }
  return all;
}

std::string policy_text(const Policy& policy, bool with_defaults) {
  std::string text = "# " + escaped(policy.name) + ", for the workspace " + escaped(policy.workspace) + "\n";
  text += "version: " + std::to_string(kPolicyVersion) + "\nextends: []\n";
  std::vector<std::string> open;
  for (const ListedKey& key : list_policy(policy)) {
    const bool has_entries = key.has_many() && !key.values.empty();
    if (!with_defaults && !key.origin && !has_entries && key.name != "mode") continue;
    const std::vector<std::string> names = split(key.name, '.');
    size_t depth = std::mismatch(open.begin(), open.end(), names.begin(), names.end()).first - open.begin();
    for (; depth + 1 < names.size(); ++depth) text.append(2 * depth, ' ').append(names[depth]).append(":\n");
    open = names;
    const std::string start = std::string(2 * depth, ' ') + names.back() + ":";
    if (!has_entries) {
      const char* none = key.type == Type::kTable ? "{}" : "[]";
      add_line(text, start + " " + (key.has_many() ? none : yaml_scalar(key.values[0].text)), key.origin);
      continue;
    }
    text.append(start).append("\n");
    for (const ListedValue& value : key.values) {
      const std::string entry = key.type == Type::kList ? yaml_scalar(value.text) : value.text;
      add_line(text, std::string(2 * depth + 2, ' ') + (key.type == Type::kTable ? "" : "- ") + entry,
               value.origin);
    }
  }
  return text;
}

std::string yaml_scalar(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return isalnum(c) != 0 ||
           std::string_view("/._-~+=%$ ").find(static_cast<char>(c)) != std::string_view::npos;
  };
  const bool means_more = text.empty() || text == "~" || text == "null" || text == "Null" || text == "NULL" ||
                          text.find_first_of("-% ") == 0 || text.ends_with(' ');
  if (!means_more && std::all_of(text.begin(), text.end(), is_plain)) return std::string(text);
  std::string quoted = "\"";
  for (const char c : escaped(text)) quoted.append(c == '"' ? "\\" : "").push_back(c);
  return quoted + '"';
}

std::string short_path(std::string_view path, std::string_view workspace) {
  if (is_within(path, workspace)) {
    const std::string_view relative = relative_to(path, workspace);
    return std::string(relative.starts_with('~') || relative == "none" ? "./" : "").append(relative);
  }
  const std::string home = home_directory();
  if (home.size() <= 1 || home.ends_with('/') || !is_within(path, home)) return std::string(path);
  return std::string("~").append(path.substr(home.size()));
}

std::string rule_for_path(std::string_view path, std::string_view workspace) {
  const std::string text = escaped(short_path(path, workspace));
  std::string rule;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\') {
      i += text[i + 1] == 'x' ? 3 : 1;
      rule += '?';
    } else {
      rule += text[i] == '$' ? "$$" : std::string(1, text[i] == '*' ? '?' : text[i]);
    }
  }
  return rule;
}

}  // namespace berm
