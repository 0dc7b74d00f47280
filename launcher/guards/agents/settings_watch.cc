#include "launcher/guards/agents/settings_watch.h"

#include <algorithm>
#include <string_view>

#include "launcher/guards/agents/settings.h"
#include "policy/model/agent_settings.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

constexpr size_t kMostProjectFiles = 8;

}  // namespace

SettingsWatch::SettingsWatch(const Policy& policy) : workspace_(policy.workspace) {
  if (policy.agent == "claude")
    user_file_ = join_path(settings_directory("CLAUDE_CONFIG_DIR", ""), ".claude.json");
  if (policy.agent == "codex")
    user_file_ = join_path(settings_directory("CODEX_HOME", ".codex"), "config.toml");
  if (!user_file_.empty()) user_text_ = settings_text(user_file_);
}

void SettingsWatch::note_change(const std::string& path, bool is_moved_there) {
  const std::string_view name = relative_to(path, workspace_);
  // A whole `.claude` can be moved into place.
  const auto covers = [&](std::string_view setting) {
    return is_within(name, setting) || (is_moved_there && name == setting.substr(0, setting.find('/')));
  };
  if (project_files_.size() < kMostProjectFiles && std::ranges::any_of(kAgentSettings, covers))
    project_files_.insert(escaped(name));
}

std::vector<std::string> SettingsWatch::changed() const {
  std::vector<std::string> names(project_files_.begin(), project_files_.end());
  const std::string text = user_file_.empty() ? "" : settings_text(user_file_);
  if (text != user_text_ && commands_in(text) != commands_in(user_text_))
    names.push_back(escaped(user_file_));
  return names;
}

std::string SettingsWatch::commands_in(const std::string& text) const {
  if (user_file_.ends_with(".json")) return json_excerpt(text, {"mcpServers"});
  return toml_excerpt(
      text, {"mcp_servers", "notify", "hooks", "model_providers", "openai_base_url",
             "shell_environment_policy", "sandbox_mode", "sandbox_workspace_write", "default_permissions"});
}

}  // namespace berm
