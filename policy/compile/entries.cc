#include "policy/compile/entries.h"

#include <algorithm>
#include <map>
#include <span>

#include "policy/compile/complaint.h"
#include "policy/compile/listing.h"
#include "policy/compile/quantity.h"
#include "policy/network/host_rules.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Words = std::vector<std::string>;

struct PricePart {
  const char* name;
  uint64_t ModelPrice::*field;
  Unit unit;
};
constexpr PricePart kPriceParts[] = {{"input", &ModelPrice::input, Unit::kDollars},
                                     {"output", &ModelPrice::output, Unit::kDollars},
                                     {"cache_read", &ModelPrice::cache_read, Unit::kDollars},
                                     {"cache_write", &ModelPrice::cache_write, Unit::kDollars},
                                     {"long_prompt", &ModelPrice::long_prompt, Unit::kCount}};

std::map<std::string, const YamlNode*> parts_of(const YamlNode& entry, const Layer& layer,
                                                const std::string& key, const Words& known,
                                                const char* example) {
  if (entry.kind != YamlNode::kMap)
    fail_at(layer.origin_of(entry), "write an entry of " + key + " like " + example);
  std::map<std::string, const YamlNode*> parts;
  for (size_t i = 0; i < entry.children.size(); i += 2) {
    const std::string& name = entry.children[i].text;
    if (std::count(known.begin(), known.end(), name) == 0) {
      fail_at(layer.origin_of(entry.children[i]),
              "unknown key " + in_quotes(name) + " in an entry of " + key + suggestion(name, known));
    }
    parts[name] = &entry.children[i + 1];
  }
  return parts;
}

// A single value stands for a list of one.
Words words_of(const YamlNode* node, const Layer& layer) {
  Words words;
  if (node == nullptr) return words;
  for (const YamlNode& word :
       node->kind == YamlNode::kList ? std::span(node->children) : std::span(node, 1)) {
    if (word.kind != YamlNode::kScalar || word.text.empty() || word.text.find('\0') != std::string::npos)
      fail_at(layer.origin_of(word), "an entry of credentials.tokens takes words here");
    words.push_back(word.text);
  }
  return words;
}

std::string list_text(Words words) {
  for (std::string& word : words) word = yaml_scalar(word);
  return "[" + join(words, ", ") + "]";
}

}  // namespace

TokenRule read_token(const YamlNode& entry, const Layer& layer) {
  auto parts = parts_of(entry, layer, "credentials.tokens", {"env", "hosts", "file", "command"},
                        "{env: API_KEY, hosts: [api.example.com]}");
  TokenRule token{.variable = join(words_of(parts["env"], layer), " "),
                  .hosts = words_of(parts["hosts"], layer),
                  .file = join(words_of(parts["file"], layer), " "),
                  .command = words_of(parts["command"], layer),
                  .origin = layer.origin_of(entry)};
  const auto require = [&](bool holds, const std::string& text) {
    if (!holds) fail_at(token.origin, "this entry of credentials.tokens " + text);
  };
  require(!token.variable.empty() && token.variable.find_first_of("=$ ") == std::string::npos,
          "needs an env: the name of one variable, with no $ or value");
  require(!token.hosts.empty(), "needs the hosts that may be sent the token");
  require(token.file.empty() || token.command.empty(), "may have a file or a command, not both");
  for (const std::string& host : token.hosts) {
    std::string problem;
    const bool is_any = HostPattern::parse(host, problem).kind == HostPattern::Kind::kAny;
    require(problem.empty(), "has the bad host " + in_quotes(host) + ": " + problem);
    require(!is_any, "would send the token to any host, which hides nothing; name its hosts");
  }
  if (!token.command.empty() && parts["command"]->kind == YamlNode::kScalar) {
    require(token.command[0].find_first_of("|;&<>()`'\"") == std::string::npos,
            "has a command that needs a shell; write it as a list of words, such as [sh, -c, \"…\"]");
    token.command = split(token.command[0], ' ');
    std::erase(token.command, "");
    require(!token.command.empty(), "has an empty command");
  }
  return token;
}

ModelPrice read_price(const YamlNode& model, const YamlNode& entry, const Layer& layer) {
  Words known;
  for (const PricePart& part : kPriceParts) known.emplace_back(part.name);
  const auto parts = parts_of(entry, layer, "spend.prices", known, "my-model: {input: 3, output: 15}");
  ModelPrice price{.model = model.text, .origin = layer.origin_of(model)};
  if (!parts.contains("input") || !parts.contains("output"))
    fail_at(price.origin, "the price of " + in_quotes(price.model) + " needs an input and an output");
  for (const PricePart& part : kPriceParts) {
    const auto given = parts.find(part.name);
    if (given == parts.end()) continue;
    const auto value = parse_quantity(given->second->text, part.unit);
    if (!value)
      fail_at(layer.origin_of(*given->second), std::string(part.name) + " takes " + describe(part.unit));
    price.*part.field = *value;
  }
  if (!parts.contains("cache_read")) price.cache_read = price.input;
  if (!parts.contains("cache_write")) price.cache_write = price.input;
  return price;
}

std::string token_text(const TokenRule& token) {
  std::string text = "{env: " + yaml_scalar(token.variable) + ", hosts: " + list_text(token.hosts);
  if (!token.file.empty()) text += ", file: " + yaml_scalar(token.file);
  if (!token.command.empty()) text += ", command: " + list_text(token.command);
  return text + "}";
}

std::string price_text(const ModelPrice& price) {
  Words parts;
  for (const PricePart& part : kPriceParts) {
    if (price.*part.field != kUnlimited)
      parts.push_back(std::string(part.name) + ": " + format_quantity(price.*part.field, part.unit));
  }
  return yaml_scalar(price.model) + ": {" + join(parts, ", ") + "}";
}

}  // namespace berm
