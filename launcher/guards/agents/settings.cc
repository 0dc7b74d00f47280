#include "launcher/guards/agents/settings.h"

#define TOML_EXCEPTIONS 0
#include <toml++/toml.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "policy/compile/expand.h"
#include "policy/git/plain_file.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t kMostBytes = 32 << 20;

// The parser recurses once for each part of a dotted key, with no limit.
std::optional<toml::table> parse_toml(const std::string& text) {
  constexpr ptrdiff_t kMostDots = 256;
  for (const std::string& line : split(text, '\n')) {
    if (std::count(line.begin(), line.end(), '.') > kMostDots) return std::nullopt;
  }
  toml::parse_result document = toml::parse(text);
  return document ? std::optional(std::move(document).table()) : std::nullopt;
}

// Comparing and printing recurse, so what is nested deeper than any setting is left out.
nlohmann::json parse_json(const std::string& text) {
  constexpr int kMostDepth = 32;
  const auto is_shallow = [](int depth, auto /*event*/, nlohmann::json& /*value*/) {
    return depth < kMostDepth;
  };
  return nlohmann::json::parse(text, is_shallow, false, true);
}

}  // namespace

std::string settings_directory(const char* variable, std::string_view name) {
  const std::string moved = environment_value(variable);
  return moved.empty() ? join_path(home_directory(), name) : moved;
}

std::string settings_text(const std::string& path) { return read_plain_file(path, kMostBytes).value_or(""); }

std::optional<std::string> json_setting(const std::string& text, std::string_view key) {
  const nlohmann::json document = parse_json(text);
  const nlohmann::json* value = &document;
  for (const std::string& name : split(key, '.')) {
    const auto found = value->find(name);
    if (found == value->end()) return std::nullopt;
    value = &*found;
  }
  if (value->is_boolean()) return value->get<bool>() ? "true" : "false";
  return value->is_string() ? std::optional(value->get<std::string>()) : std::nullopt;
}

std::optional<std::string> toml_string(const std::string& text, std::string_view key) {
  const auto document = parse_toml(text);
  return document ? document->at_path(key).value<std::string>() : std::nullopt;
}

std::string json_excerpt(const std::string& text, const std::vector<std::string>& names) {
  const nlohmann::json document = parse_json(text);
  if (!document.is_object()) return text;
  std::string excerpt;
  const auto gather = [&](const auto& self, const nlohmann::json& object, const std::string& where) -> void {
    for (auto member = object.begin(); member != object.end(); ++member) {
      if (std::count(names.begin(), names.end(), member.key()) == 0) {
        if (member->is_object()) self(self, *member, where + member.key() + ".");
      } else if (!member->empty()) {
        excerpt += where + member.key() + "=" + member->dump() + "\n";
      }
    }
  };
  gather(gather, document, "");
  return excerpt;
}

std::string toml_excerpt(const std::string& text, const std::vector<std::string>& names) {
  const auto document = parse_toml(text);
  if (!document) return text;
  std::ostringstream json;
  json << toml::json_formatter(*document);
  return json_excerpt(json.str(), names);
}

}  // namespace berm
