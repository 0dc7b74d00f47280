#include "launcher/cli/explain/json.h"

#include <nlohmann/json.hpp>

#include "policy/compile/keys.h"
#include "policy/compile/listing.h"
#include "policy/presets/presets.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Json = nlohmann::ordered_json;

Json where(const std::optional<Origin>& origin) { return origin ? Json(escaped(origin->where())) : Json(); }

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json heading_of(const Policy& policy) {
  return {{"policy", escaped(policy.name)},
          {"workspace", escaped(policy.workspace)},
          {"warnings", policy.warnings}};
}

Json value_json(ListedKey::Type type, const ListedValue& value) {
  const bool literal = type == ListedKey::Type::kCount || type == ListedKey::Type::kFlag;
  Json json = {{"value", literal ? Json::parse(value.text) : Json(escaped(value.text))},
               {"origin", where(value.origin)}};
  if (!value.path.empty()) json["path"] = escaped(value.path);
  if (!value.message.empty()) json["message"] = escaped(value.message);
  return json;
}

Json price_json(const Price& price) {
  return {{"files", price.files},
          {"at_risk", price.at_risk},
          {"deletes", price.deletes},
          {"history", price.loses_history},
          {"reason", price.reason}};
}

Json reference(const char* name) { return {{"$ref", std::string("#/definitions/") + name}}; }

struct SchemaOfKey {
  Json operator()(const QuantityKey& key) const {
    constexpr const char* kPatterns[] = {"[0-9][0-9_]*", "[0-9][0-9_.]* ?([KkMmGgTt]i?)?([Bb](ytes?)?)?",
                                         "([0-9][0-9_.]* ?[a-z]+ ?)+", "[0-9][0-9_.]* ?%",
                                         "\\$?[0-9][0-9_.]* ?(USD|usd|\\$|dollars?)?"};
    const std::string pattern = kPatterns[static_cast<size_t>(key.unit)];
    Json json = {{"type", "string"}, {"pattern", "^(" + pattern + (key.may_be_none ? "|none)$" : ")$")}};
    if (key.unit == Unit::kCount || key.unit == Unit::kBytes) {
      json["type"] = Json::array({"integer", "string"});
      json["minimum"] = key.may_be_zero ? 0 : 1;
    }
    if (key.unit == Unit::kDollars)
      json.update({{"type", Json::array({"number", "string"})}, {"minimum", 0}});
    return json;
  }
  Json operator()(const RateKey& /*key*/) const {
    return {{"type", "string"}, {"pattern", "^([0-9][0-9_]* ?/ ?([0-9_.]* ?[a-z]+)+|none)$"}};
  }
  Json operator()(const FlagKey& /*key*/) const { return {{"type", "boolean"}}; }
  Json operator()(const ChoiceKey& key) const {
    return {{"enum", std::vector(key.words().begin(), key.words().end())}};
  }
  Json operator()(const RulesKey& key) const { return list(key.takes_messages ? "commands" : "list"); }
  Json operator()(const OnlyKey& /*key*/) const { return list("list"); }
  Json operator()(const PathsKey& /*key*/) const { return list("list"); }
  Json operator()(const WordsKey& /*key*/) const { return list("list"); }
  Json operator()(const FileKey& /*key*/) const { return {{"type", "string"}}; }
  Json operator()(const KeystrokeKey& /*key*/) const { return {{"type", "string"}}; }
  Json operator()(const TokensKey& /*key*/) const { return list("tokens"); }
  Json operator()(const PricesKey& /*key*/) const { return list("prices"); }

  // Draft 7 ignores whatever stands beside a $ref, such as the description.
  static Json list(const char* name) { return {{"allOf", Json::array({reference(name)})}}; }
};

constexpr const char* kSchemaFrame = R"({
  "$schema": "http://json-schema.org/draft-07/schema#",
  "title": "berm policy",
  "type": ["object", "null"],
  "additionalProperties": false,
  "definitions": {
    "list": {"type": ["array", "string", "null"], "items": {"type": ["string", "number"]}},
    "command": {
      "type": ["string", "object"],
      "required": ["match"],
      "additionalProperties": false,
      "properties": {"match": {"type": "string"}, "message": {"type": "string"}}
    },
    "token": {
      "type": "object",
      "required": ["env", "hosts"],
      "additionalProperties": false,
      "properties": {
        "env": {"type": "string"}, "hosts": {"$ref": "#/definitions/list"},
        "file": {"type": "string"}, "command": {"$ref": "#/definitions/list"}
      }
    },
    "tokens": {
      "anyOf": [{"$ref": "#/definitions/token"}, {"const": "none"}, {"type": ["array", "null"], "items": {"$ref": "#/definitions/token"}}]
    },
    "prices": {
      "type": ["object", "null", "string"],
      "pattern": "^none$",
      "additionalProperties": {
        "type": "object",
        "required": ["input", "output"],
        "propertyNames": {"enum": ["input", "output", "cache_read", "cache_write", "long_prompt"]},
        "additionalProperties": {"type": ["number", "string"]}
      }
    },
    "commands": {
      "anyOf": [{"$ref": "#/definitions/command"}, {"type": ["array", "null"], "items": {"$ref": "#/definitions/command"}}]
    }
  },
  "properties": {
    "version": {"description": "The version of the policy format."},
    "extends": {"description": "A preset, a file, or a list of them. The default is standard.", "allOf": [{"$ref": "#/definitions/list"}]}
  }
})";

}  // namespace

std::string check_json(const Policy& policy) {
  Json json = {{"status", "ok"}};
  json.update(heading_of(policy));
  return json.dump();
}

std::string policy_json(const Policy& policy) {
  Json json = heading_of(policy);
  for (const ListedKey& key : list_policy(policy)) {
    Json values = Json::array();
    for (const ListedValue& value : key.values) values.push_back(value_json(key.type, value));
    json["keys"][std::string(key.name)] = key.has_many() ? values : values[0];
  }
  return json.dump();
}

std::string explanation_json(const Explanation& explanation) {
  const std::optional<Price>& price = explanation.price;
  const Json json = {{"action", explanation.action},
                     {explanation.path_class ? "path" : "target", explanation.target},
                     {"verdict", name_for(explanation.verdict)},
                     {"class", explanation.path_class ? Json(name_for(*explanation.path_class)) : Json()},
                     {"rule", text_or_null(explanation.key)},
                     {"entry", text_or_null(escaped(explanation.entry))},
                     {"origin", where(explanation.origin)},
                     {"strength", name_for(explanation.strength)},
                     {"message", text_or_null(explanation.note)},
                     {"price", price ? price_json(*price) : Json()}};
  return json.dump();
}

std::string record_json(const std::vector<std::pair<std::string, std::string>>& members) {
  Json json = Json::object();
  for (const auto& [name, text] : members) json[name] = text;
  return json.dump();
}

std::string policy_schema() {
  Json schema = Json::parse(kSchemaFrame);
  schema["properties"]["version"]["const"] = kPolicyVersion;
  schema["properties"]["extends"]["examples"] = preset_names();
  for (const Key& key : all_keys()) {
    if (key.for_presets_only()) continue;
    Json* at = &schema;
    std::string section;
    for (const std::string& name : split(key.name, '.')) {
      if (at->is_null()) *at = {{"type", Json::array({"object", "null"})}, {"additionalProperties", false}};
      if (is_section_of_limits(section) && !at->contains("pattern")) {
        (*at)["type"].push_back("string");
        (*at)["pattern"] = "^none$";
      }
      at = &(*at)["properties"][name];
      section.append(section.empty() ? "" : ".").append(name);
    }
    *at = {{"description", key.help}};
    at->update(std::visit(SchemaOfKey(), key.type));
  }
  return schema.dump(2);
}

}  // namespace berm
