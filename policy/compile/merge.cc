#include "policy/compile/merge.h"

#include <strings.h>

#include <algorithm>
#include <climits>

#include "policy/compile/complaint.h"
#include "policy/compile/entries.h"
#include "policy/compile/keys.h"
#include "policy/model/panel_key.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t kMaxRules = 10'000;

bool is_any(const YamlNode& node, std::initializer_list<const char*> words) {
  return node.kind == YamlNode::kScalar && std::any_of(words.begin(), words.end(), [&](const char* word) {
           return strcasecmp(node.text.c_str(), word) == 0;
         });
}

bool is_none(const YamlNode& node) { return is_any(node, {"none"}); }

std::string describe(const YamlNode& node) {
  constexpr const char* kKinds[] = {"nothing", "", "a list", "a section"};
  return node.kind == YamlNode::kScalar ? in_quotes(node.text) : kKinds[node.kind];
}

// Reads one key's value into the draft.
struct ValueReader {
  const std::string& name;
  const YamlNode& node;
  const Layer& layer;
  Draft& draft;
  size_t& rule_count;

  [[noreturn]] void expected(const std::string& what, const YamlNode& found) const {
    fail_at(layer.origin_of(found), name + " takes " + what + ", not " + describe(found));
  }

  void operator()(const QuantityKey& key) const {
    const auto value = key.may_be_none && is_none(node) ? kUnlimited : parse_quantity(node.text, key.unit);
    if (!value) expected(std::string(describe(key.unit)) + (key.may_be_none ? " (or none)" : ""), node);
    if (*value == 0 && !key.may_be_zero) {
      fail_at(layer.origin_of(node),
              name + " must be more than 0" + (key.may_be_none ? "; none turns it off" : ""));
    }
    key.field(draft) = *value;
  }

  void operator()(const RateKey& key) const {
    const auto rate = is_none(node) ? Rate() : parse_rate(node.text);
    if (!rate) expected("a rate such as 100/s, 60/min or 3/10min (or none)", node);
    key.field(draft) = *rate;
  }

  void operator()(const FlagKey& key) const {
    key.field(draft) = is_any(node, {"true", "yes", "on"});
    if (!key.field(draft) && !is_any(node, {"false", "no", "off"})) expected("true or false", node);
  }

  void operator()(const ChoiceKey& key) const {
    std::vector<std::string> words;
    for (const std::string_view word : key.words()) {
      if (is_any(node, {words.emplace_back(word).c_str()})) return key.choose(draft, words.size() - 1);
    }
    const std::string last = std::move(words.back());
    words.pop_back();
    expected(join(words, ", ") + " or " + last, node);
  }

  void operator()(const RulesKey& key) const {
    if (is_none(node)) return key.field(draft).clear();
    append_rules(key.field(draft), key.check, key.takes_messages);
  }

  void operator()(const OnlyKey& key) const {
    auto& only = key.field(draft);
    if (is_none(node)) return only.reset();
    if (node.kind == YamlNode::kNull) expected("a list ([] refuses everything, and none nothing)", node);
    if (!only || (node.kind == YamlNode::kList && node.children.empty())) only.emplace();
    append_rules(*only, key.check, false);
  }

  void operator()(const PathsKey& key) const {
    auto& rules = draft.filesystem.rules;
    if (is_none(node)) {
      std::erase_if(rules, [&](const PathRule& rule) { return rule.path_class == key.path_class; });
      return;
    }
    if (node.kind == YamlNode::kNull && node.text == "~") {
      fail_at(layer.origin_of(node),
              "a bare ~ means nothing in YAML; write \"~\" for the home directory, or []");
    }
    for (const YamlNode& entry : entries()) {
      rules.push_back(
          {.path_class = key.path_class, .text = text_of(entry), .origin = layer.origin_of(entry)});
    }
  }

  void operator()(const WordsKey& key) const {
    key.field(draft).clear();
    if (is_none(node)) return;
    for (const YamlNode& entry : entries()) {
      if (entry.kind != YamlNode::kScalar) expected("a list of words", entry);
      key.field(draft).push_back(entry.text);
    }
  }

  void operator()(const FileKey& key) const {
    if (node.kind != YamlNode::kScalar) expected("a file's path (or none)", node);
    key.field(draft) = is_none(node) ? "" : text_of(node);
  }

  void operator()(const KeystrokeKey& key) const {
    if (node.kind != YamlNode::kScalar || (!is_none(node) && !panel_key(node.text)))
      expected("none, or ctrl- and one of \\ ] ^ _ or a letter but c, h, i, j, m and z", node);
    key.field(draft) = is_none(node) ? "none" : node.text;
  }

  void operator()(const TokensKey& /*key*/) const {
    auto& tokens = draft.credentials.tokens;
    if (is_none(node)) return tokens.clear();
    for (const YamlNode& entry : entries()) {
      TokenRule token = read_token(entry, layer);
      std::erase_if(tokens, [&](const TokenRule& earlier) { return earlier.variable == token.variable; });
      tokens.push_back(std::move(token));
    }
  }

  void operator()(const PricesKey& /*key*/) const {
    if (is_none(node)) return draft.spend.prices.clear();
    if (node.kind != YamlNode::kMap && node.kind != YamlNode::kNull) expected("a price for each model", node);
    for (size_t i = 0; i < node.children.size(); i += 2)
      draft.spend.prices.push_back(read_price(node.children[i], node.children[i + 1], layer));
  }

  // A single value stands for a list of one.
  std::span<const YamlNode> entries() const {
    if (node.kind == YamlNode::kNull) return {};
    const auto all = node.kind == YamlNode::kList ? std::span(node.children) : std::span(&node, 1);
    if (!layer.origin.preset && (rule_count += all.size()) > kMaxRules) {
      fail_at(layer.origin_of(node), "too many rules: a policy may have 10,000");
    }
    return all;
  }

  const std::string& text_of(const YamlNode& entry) const {
    const auto fail = [&](const std::string& text) { fail_at(layer.origin_of(entry), text); };
    if (entry.kind == YamlNode::kMap)
      fail(name + " takes a list of strings; put an entry with a colon or braces in quotes");
    if (entry.kind == YamlNode::kList)
      fail(name + " takes a flat list; put an entry with brackets in quotes");
    if (entry.text.empty()) fail(name + " has an empty entry; put one that starts with # in quotes");
    if (entry.text.size() >= PATH_MAX) fail(name + " has an entry of over 4,095 bytes");
    if (entry.text.find('\0') != std::string::npos) fail(name + " has an entry with a NUL byte");
    // Word processors and chat programs put these in place of YAML's quotes.
    for (const char* quote : {"\u2018", "\u2019", "\u201c", "\u201d"}) {
      if (entry.text.starts_with(quote)) fail(in_quotes(entry.text) + " has curly quotes; use straight ones");
    }
    return entry.text;
  }

  Rule rule_with_message(const YamlNode& map) const {
    Rule rule{.origin = layer.origin_of(map)};
    for (size_t i = 0; i < map.children.size(); i += 2) {
      const std::string& part = map.children[i].text;
      if (part != "match" && part != "message") {
        fail_at(layer.origin_of(map.children[i]), "unknown key " + in_quotes(part) + " in an entry of " +
                                                      name + suggestion(part, {"match", "message"}));
      }
      (part == "match" ? rule.text : rule.message) = text_of(map.children[i + 1]);
    }
    if (rule.text.empty()) fail_at(rule.origin, "this entry of " + name + " needs a match");
    rule.message.erase(rule.message.find_last_not_of('\n') + 1);
    return rule;
  }

  void append_rules(std::vector<Rule>& rules, RuleCheck check, bool takes_messages) const {
    for (const YamlNode& entry : entries()) {
      Rule rule = takes_messages && entry.kind == YamlNode::kMap
                      ? rule_with_message(entry)
                      : Rule{.text = text_of(entry), .origin = layer.origin_of(entry)};
      // A test checks the presets, so that no run has to.
      const std::string problem = check != nullptr && !layer.origin.preset ? check(rule.text) : "";
      if (!problem.empty())
        fail_at(rule.origin, "bad entry " + in_quotes(rule.text) + " in " + name + ": " + problem);
      rules.push_back(std::move(rule));
    }
  }
};

class LayerMerger {
 public:
  LayerMerger(const Layer& layer, Draft& draft, size_t& rule_count)
      : layer_(layer), draft_(draft), rule_count_(rule_count) {}

  void merge_section(const std::string& section, const YamlNode& node) {
    if (node.kind == YamlNode::kNull) return;
    if (is_none(node) && is_section_of_limits(section)) return lift(section, node);
    if (node.kind != YamlNode::kMap) {
      fail_at(layer_.origin_of(node), (section.empty() ? "a policy" : section) +
                                          " is made of lines like `key: value`, not " + describe(node) +
                                          "; its keys are " + join(names_in(section), ", "));
    }
    for (size_t i = 0; i < node.children.size(); i += 2) {
      const std::string& word = node.children[i].text;
      merge_entry(section.empty() ? word : std::string(section).append(".").append(word), node.children[i],
                  node.children[i + 1]);
    }
  }

 private:
  bool may_use(const Key& key) const { return layer_.origin.preset || !key.for_presets_only(); }

  static bool lies_in(std::string_view name, std::string_view section) {
    return name.size() > section.size() && name.starts_with(section) && name[section.size()] == '.';
  }

  void merge_entry(const std::string& name, const YamlNode& word, const YamlNode& value) {
    if (name == "version" || name == "extends") return;
    // It has always meant that git is counted too.
    if (name == "budget.exempt" && is_none(value)) draft_.budget.free_git = false;
    for (const Key& key : all_keys()) {
      if (!may_use(key)) continue;
      if (lies_in(key.name, name)) return merge_section(name, value);
      if (key.name != name) continue;
      const auto [known, added] = draft_.origins.try_emplace(name);
      if (!added && known->second.layer == layer_.origin.layer) {
        fail_at(layer_.origin_of(word), "duplicate key " + in_quotes(name));
      }
      known->second = layer_.origin_of(word);
      // An absent value has the position of whatever follows it.
      const YamlNode absent{.line = word.line, .column = word.column, .text = value.text};
      std::visit(
          ValueReader{name, value.kind == YamlNode::kNull ? absent : value, layer_, draft_, rule_count_},
          key.type);
      return;
    }
    fail_at(layer_.origin_of(word), unknown_key(name));
  }

  void lift(const std::string& section, const YamlNode& none) {
    for (const Key& key : all_keys()) {
      const auto* quantity = std::get_if<QuantityKey>(&key.type);
      const bool is_limit =
          quantity != nullptr ? quantity->may_be_none : std::holds_alternative<RateKey>(key.type);
      if (is_limit && lies_in(key.name, section)) merge_entry(std::string(key.name), none, none);
    }
  }

  // The keys and sections directly within a section.
  std::vector<std::string> names_in(const std::string& section) const {
    std::vector<std::string> names;
    if (section.empty()) names = {"version", "extends"};
    for (const Key& key : all_keys()) {
      if (!may_use(key) || (!section.empty() && !lies_in(key.name, section))) continue;
      const std::string_view rest = key.name.substr(section.empty() ? 0 : section.size() + 1);
      const std::string_view name = rest.substr(0, rest.find('.'));
      if (names.empty() || names.back() != name) names.emplace_back(name);
    }
    return names;
  }

  std::string unknown_key(const std::string& name) const {
    std::string section;
    std::string word;
    for (const std::string& part : split(name, '.')) {
      word = part;
      const std::string deeper = section.empty() ? part : std::string(section).append(".").append(part);
      if (part.empty() || names_in(deeper).empty()) break;
      section = deeper;
    }
    const std::string text = "unknown key " + in_quotes(word) + (section.empty() ? "" : " in " + section);
    std::vector<std::string> homes;
    for (const Key& key : all_keys()) {
      const size_t dot = key.name.rfind('.');
      if (may_use(key) && key.name.substr(dot + 1) == word) {
        homes.emplace_back(dot == std::string_view::npos ? "the top level" : key.name.substr(0, dot));
      }
    }
    if (!homes.empty()) return text + "; it belongs in " + join(homes, " or ");
    if (word.find("\u00a0") != std::string::npos)
      return text + "; replace its non-breaking spaces with plain ones";
    if (word.find(':') != std::string::npos) return text + "; put a space after the colon";
    return text + suggestion(word, names_in(section));
  }

  const Layer& layer_;
  Draft& draft_;
  size_t& rule_count_;
};

}  // namespace

void merge_layers(const std::vector<Layer>& layers, Draft& draft) {
  size_t rule_count = 0;
  for (const Layer& layer : layers) LayerMerger(layer, draft, rule_count).merge_section("", layer.root);
}

}  // namespace berm
