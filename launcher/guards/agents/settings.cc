#include "launcher/guards/agents/settings.h"

#define TOML_EXCEPTIONS 0
#include <toml++/toml.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <sstream>

#include "policy/compile/expand.h"
#include "policy/git/plain_file.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t kMostBytes = 32 << 20;

// The parser recurses once for each part of a dotted key, with no limit.
std::optional<std::string> toml_as_json(const std::string& text) {
  constexpr ptrdiff_t kMostDots = 256;
  for (const std::string& line : split(text, '\n')) {
    if (std::count(line.begin(), line.end(), '.') > kMostDots) return std::nullopt;
  }
  const toml::parse_result document = toml::parse(text);
  if (!document) return std::nullopt;
  std::ostringstream json;
  json << toml::json_formatter(document.table());
  return json.str();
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

std::vector<std::string> project_directories(const std::string& workspace) {
  const std::string here = real_path(".");
  if (here == workspace) return {workspace};
  return {workspace, here};
}

nlohmann::json json_settings(const std::string& source) {
  nlohmann::json document = parse_json(source.starts_with('{') ? source : settings_text(source));
  return document.is_object() ? document : nlohmann::json::object();
}

nlohmann::json toml_settings(const std::string& text) {
  return json_settings(toml_as_json(text).value_or("{}"));
}

const nlohmann::json& setting_at(const nlohmann::json& settings, std::string_view key) {
  static const nlohmann::json kNull;
  const nlohmann::json* value = &settings;
  for (const std::string& name : split(key, '.')) {
    const auto found = value->find(name);
    if (found == value->end()) return kNull;
    value = &*found;
  }
  return *value;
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
  const auto json = toml_as_json(text);
  return json ? json_excerpt(*json, names) : text;
}

}  // namespace berm
