#include "launcher/agent/settings.h"

#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "policy/git/plain_file.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t kMostBytes = 1 << 20;

constexpr std::string_view kProjectSettings[] = {".claude/settings.json",
                                                 ".claude/settings.local.json",
                                                 ".claude/hooks",
                                                 ".mcp.json",
                                                 ".codex/config.toml",
                                                 ".codex/hooks.json",
                                                 ".codex/hooks",
                                                 ".codex/rules",
                                                 ".gemini/settings.json",
                                                 ".gemini/.env",
                                                 ".gemini/hooks",
                                                 "opencode.json",
                                                 "opencode.jsonc",
                                                 ".opencode/opencode.json",
                                                 ".opencode/opencode.jsonc",
                                                 ".opencode/plugin",
                                                 ".opencode/plugins",
                                                 ".opencode/tool",
                                                 ".opencode/tools"};

}  // namespace

std::string settings_text(const std::string& path) { return read_plain_file(path, kMostBytes).value_or(""); }

std::optional<std::string> json_setting(const std::string& text, std::string_view key) {
  const nlohmann::json document = nlohmann::json::parse(text, nullptr, false, true);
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
  // The parser recurses once for each part of a dotted key, with no limit.
  constexpr ptrdiff_t kMostDots = 256;
  for (const std::string& line : split(text, '\n')) {
    if (std::count(line.begin(), line.end(), '.') > kMostDots) return std::nullopt;
  }
  const toml::parse_result document = toml::parse(text);
  return document ? document.table().at_path(key).value<std::string>() : std::nullopt;
}

bool is_project_setting(std::string_view path, std::string_view workspace) {
  const std::string_view name = relative_to(path, workspace);
  return std::any_of(std::begin(kProjectSettings), std::end(kProjectSettings),
                     [&](std::string_view setting) { return is_within(name, setting); });
}

}  // namespace berm
