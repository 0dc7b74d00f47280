#include "launcher/guards/agents/launch_warnings.h"

#include <algorithm>
#include <string_view>

#include "launcher/guards/agents/settings.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Words = std::vector<std::string>;

// An agent's arguments, up to any "--".
class CommandLine {
 public:
  explicit CommandLine(const Words& command)
      : words_(command.begin() + 1, std::find(command.begin() + 1, command.end(), "--")) {}

  bool has(const Words& flags) const {
    return std::find_first_of(words_.begin(), words_.end(), flags.begin(), flags.end()) != words_.end();
  }

  bool starts_with(const Words& subcommands) const {
    return !words_.empty() && std::count(subcommands.begin(), subcommands.end(), words_[0]) > 0;
  }

  // Of `--name VALUE`, `--name=VALUE`, `-n VALUE` and `-nVALUE`, in order.
  Words values(const std::string& name, const std::string& letter = "") const {
    Words found;
    for (size_t i = 0; i < words_.size(); ++i) {
      const std::string& word = words_[i];
      const bool is_short = !letter.empty() && word.starts_with(letter);
      if (word == name || (is_short && word == letter)) {
        if (i + 1 < words_.size()) found.push_back(words_[i + 1]);
      } else if (is_short || word.starts_with(name + "=")) {
        const size_t end = is_short ? letter.size() : name.size();
        found.push_back(word.substr(word[end] == '=' ? end + 1 : end));
      }
    }
    return found;
  }

 private:
  Words words_;
};

// The last of some JSON files to set one of `keys`, if it sets it to anything but false.
std::string file_that_enables(const Words& files, const Words& keys) {
  std::string enabler;
  for (const std::string& file : files) {
    const std::string text = file.starts_with('{') ? file : settings_text(file);
    for (const std::string& key : keys) {
      if (const auto value = json_setting(text, key)) enabler = *value == "false" ? "" : file;
    }
  }
  return enabler;
}

// Each of these returns what to do about the sandbox, or "" if it is off.

std::string claude_remedy(const CommandLine& line, const std::string& workspace) {
  const std::string managed = "/etc/claude-code/managed-settings.json";
  const std::string home = settings_directory("CLAUDE_CONFIG_DIR", ".claude");
  const Words sources = line.values("--setting-sources");
  Words files;
  const auto add = [&](const char* source, const std::string& file) {
    if (sources.empty() || sources.back().find(source) != std::string::npos) files.push_back(file);
  };
  add("user", join_path(home, "settings.json"));
  add("project", join_path(workspace, ".claude/settings.json"));
  add("local", join_path(workspace, ".claude/settings.local.json"));
  for (const std::string& given : line.values("--settings")) files.push_back(given);
  files.push_back(managed);

  const std::string enabler = file_that_enables(files, {"sandbox.enabled"});
  if (enabler.empty()) return "";
  if (enabler == managed) return "Only an administrator can turn it off, in " + managed;
  return R"(Give claude --settings '{"sandbox":{"enabled":false}}')";
}

std::string codex_remedy(const CommandLine& line, const std::string& workspace) {
  constexpr std::string_view kOff = "danger-full-access";
  if (line.has({"--dangerously-bypass-approvals-and-sandbox", "--yolo"})) return "";
  const std::string home = settings_directory("CODEX_HOME", ".codex");
  Words files = {"/etc/codex/config.toml"};
  if (!line.has({"--ignore-user-config"})) files.push_back(join_path(home, "config.toml"));
  for (const std::string& profile : line.values("--profile", "-p")) {
    files.push_back(join_path(home, profile + ".config.toml"));
  }
  files.push_back(join_path(workspace, ".codex/config.toml"));

  std::string mode;
  for (const std::string& file : files) {
    const std::string text = settings_text(file);
    for (const char* key : {"sandbox_mode", "default_permissions"})
      mode = toml_string(text, key).value_or(mode);
  }
  for (const std::string& setting : line.values("--config", "-c")) {
    if (setting.starts_with("sandbox_mode") || setting.starts_with("default_permissions")) mode = setting;
  }
  if (line.has({"--approve-for-me", "--full-auto"})) mode.clear();
  for (const std::string& given : line.values("--sandbox", "-s")) mode = given;
  return mode.find(kOff) != std::string::npos ? "" : "Give codex --sandbox " + std::string(kOff);
}

std::string gemini_remedy(const CommandLine& line, const std::string& workspace) {
  const Words files = {join_path(settings_directory("GEMINI_CLI_HOME", ""), ".gemini/settings.json"),
                       join_path(workspace, ".gemini/settings.json"), "/etc/gemini-cli/settings.json"};
  bool contained = !file_that_enables(files, {"tools.sandbox", "tools.sandbox.enabled"}).empty();
  if (line.has({"-s", "--sandbox", "--sandbox=true"})) contained = true;
  if (line.has({"--no-sandbox", "--sandbox=false"})) contained = false;
  if (const std::string chosen = environment_value("GEMINI_SANDBOX"); !chosen.empty()) {
    contained = chosen != "0" && chosen != "false";
  }
  if (contained) return "Set GEMINI_SANDBOX=false";
  const std::string enabler = file_that_enables(files, {"security.toolSandboxing"});
  return enabler.empty() ? "" : "Set security.toolSandboxing to false in " + escaped(enabler);
}

// Whether the agent will talk to a model, and not just print or set something.
bool starts_session(const std::string& agent, const CommandLine& line) {
  if (line.has({"-h", "--help", "-V", "-v", "--version"})) return false;
  if (agent == "gemini") return !line.starts_with({"extensions", "hooks", "mcp", "skills"});
  return !line.starts_with({"auth", "completion", "doctor", "features", "help", "install", "login", "logout",
                            "mcp", "plugin", "setup-token", "update"});
}

}  // namespace

Words launch_warnings(const Policy& policy, const Words& command) {
  const CommandLine line(command);
  const std::string& agent = policy.agent;
  Words warnings;
  if (!starts_session(agent, line)) return warnings;
  const std::string remedy = policy.mode != Mode::kSealed ? ""
                             : agent == "claude"          ? claude_remedy(line, policy.workspace)
                             : agent == "codex"           ? codex_remedy(line, policy.workspace)
                             : agent == "gemini"          ? gemini_remedy(line, policy.workspace)
                                                          : "";
  if (!remedy.empty()) {
    warnings.push_back(agent + "'s own sandbox cannot start in a sealed run, so its commands will fail. " +
                       remedy + "; berm's policy holds either way");
  }
  if (agent == "codex" && !line.has({"--no-daemon", "exec", "e", "review", "app-server", "exec-server"})) {
    warnings.emplace_back(
        "codex runs its commands in a background server that it shares with sessions outside "
        "this run. Give codex --no-daemon");
  }
  return warnings;
}

}  // namespace berm
