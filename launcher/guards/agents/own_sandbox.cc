#include "launcher/guards/agents/own_sandbox.h"

#include <nlohmann/json.hpp>
#include <string_view>

#include "launcher/guards/agents/model_host.h"
#include "launcher/guards/agents/settings.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Json = nlohmann::json;
using Words = std::vector<std::string>;

// The strings in a list; or, with `member`, that member of each object in a list or table.
Words strings_in(const Json& items, std::string_view member = "") {
  Words found;
  if (!items.is_structured()) return found;
  for (const Json& item : items) {
    const Json& value = member.empty() ? item : setting_at(item, member);
    if (value.is_string()) found.push_back(value.get<std::string>());
  }
  return found;
}

void append(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

// The last of some JSON files to set one of `keys`, if it sets it to anything but false.
std::string file_that_enables(const Words& files, const Words& keys) {
  std::string enabler;
  for (const std::string& file : files) {
    const Json settings = json_settings(file);
    for (const std::string& key : keys) {
      const Json& value = setting_at(settings, key);
      if (value.is_boolean() || value.is_string()) enabler = value == false || value == "false" ? "" : file;
    }
  }
  return enabler;
}

// What is between the brackets of each rule like "Read(./.env)".
Words subjects_of(const Json& rules, const std::string& start) {
  Words subjects;
  for (const std::string& rule : strings_in(rules)) {
    if (rule.starts_with(start) && rule.ends_with(')'))
      subjects.push_back(rule.substr(start.size(), rule.size() - start.size() - 1));
  }
  return subjects;
}

// Claude Code's lists add up across its files, and its sandbox also obeys the permission rules. `root` is
// where a file's relative paths start, or "" for the workspace.
void add_claude_restrictions(const Json& settings, const std::string& root, Restrictions& all) {
  const auto beneath = [&](const std::string& path) { return root.empty() ? path : join_path(root, path); };
  const auto add = [&](Words& paths, const Words& listed, const char* tool) {
    for (const std::string& path : listed) {
      paths.push_back(path.starts_with("//")                           ? path.substr(1)
                      : path.starts_with('/') || path.starts_with('~') ? path
                                                                       : beneath(path));
    }
    // These are spelled as in .gitignore.
    for (const std::string& path : subjects_of(setting_at(settings, "permissions.deny"), tool)) {
      paths.push_back(path.starts_with("//")                ? path.substr(1)
                      : path.starts_with('/')               ? beneath(path.substr(1))
                      : path.find('/') == std::string::npos ? "**/" + path
                                                            : path);
    }
  };
  Words unreadable = strings_in(setting_at(settings, "sandbox.filesystem.denyRead"));
  append(unreadable, strings_in(setting_at(settings, "sandbox.credentials.files"), "path"));
  add(all.hidden, unreadable, "Read(");
  add(all.read_only, strings_in(setting_at(settings, "sandbox.filesystem.denyWrite")), "Edit(");
  append(all.hidden_variables, strings_in(setting_at(settings, "sandbox.credentials.envVars"), "name"));
  append(*all.only_hosts, strings_in(setting_at(settings, "sandbox.network.allowedDomains")));
  append(*all.only_hosts, subjects_of(setting_at(settings, "permissions.allow"), "WebFetch(domain:"));
  append(all.denied_hosts, strings_in(setting_at(settings, "sandbox.network.deniedDomains")));
  append(all.denied_hosts, subjects_of(setting_at(settings, "permissions.deny"), "WebFetch(domain:"));
}

std::optional<OwnSandbox> claude_sandbox(const CommandLine& line, const std::string& workspace) {
  const std::string managed = "/etc/claude-code/managed-settings.json";
  const std::string home = settings_directory("CLAUDE_CONFIG_DIR", ".claude");
  const std::string users = join_path(home, "settings.json");
  const Words sources = line.values("--setting-sources");
  Words files;
  const auto add = [&](const char* source, const std::string& file) {
    if (sources.empty() || sources.back().find(source) != std::string::npos) files.push_back(file);
  };
  add("user", users);
  for (const std::string& project : project_directories(workspace)) {
    add("project", join_path(project, ".claude/settings.json"));
    add("local", join_path(project, ".claude/settings.local.json"));
  }
  append(files, line.values("--settings"));
  files.push_back(managed);

  const std::string enabler = file_that_enables(files, {"sandbox.enabled"});
  if (enabler.empty()) return std::nullopt;
  if (enabler == managed) return OwnSandbox{.remedy = "Only an administrator can turn it off, in " + managed};
  Restrictions restrictions{.only_hosts = Words{}};
  for (const std::string& file : files)
    add_claude_restrictions(json_settings(file), file == users ? home : "", restrictions);
  return OwnSandbox{R"(Give claude --settings '{"sandbox":{"enabled":false}}')", restrictions};
}

// Codex's layers of settings as one, with those in `projects`.
Json codex_settings(const CommandLine& line, const Words& projects) {
  const std::string home = settings_directory("CODEX_HOME", ".codex");
  Words files = {"/etc/codex/config.toml"};
  if (!line.has({"--ignore-user-config"})) files.push_back(join_path(home, "config.toml"));
  for (const std::string& profile : line.values("--profile", "-p"))
    files.push_back(join_path(home, profile + ".config.toml"));
  for (const std::string& project : projects) files.push_back(join_path(project, ".codex/config.toml"));

  Json all = Json::object();
  const auto add = [&all](Json layer) {
    if (layer.contains("default_permissions")) layer["sandbox_mode"] = layer["default_permissions"];
    all.merge_patch(layer);
  };
  for (const std::string& file : files) add(toml_settings(settings_text(file)));
  for (const std::string& setting : line.values("--config", "-c")) {
    // A value that is not TOML is a string.
    const size_t value = setting.find('=') + 1;
    const Json layer = toml_settings(setting);
    add(layer.empty() ? toml_settings(setting.substr(0, value) + "'" + setting.substr(value) + "'") : layer);
  }
  if (line.has({"--approve-for-me", "--full-auto"})) all["sandbox_mode"] = "workspace-write";
  for (const std::string& given : line.values("--sandbox", "-s")) all["sandbox_mode"] = given;
  return all;
}

// Without the colon of a built-in profile, or "".
std::string codex_mode(const Json& settings) {
  const Json& mode = setting_at(settings, "sandbox_mode");
  const std::string name = mode.is_string() ? mode.get<std::string>() : "";
  return name.substr(name.starts_with(':') ? 1 : 0);
}

// Codex itself is outside its sandbox, so it reaches these whatever the model's commands can.
Words codex_servers(const CommandLine& line, const Json& settings) {
  Words urls = strings_in(setting_at(settings, "model_providers"), "base_url");
  append(urls, strings_in(setting_at(settings, "mcp_servers"), "url"));
  append(urls,
         strings_in({setting_at(settings, "openai_base_url"), setting_at(settings, "chatgpt_base_url")}));
  const Json& provider = setting_at(settings, "model_provider");
  if (line.has({"--oss"}) || provider == "ollama" || provider == "lmstudio")
    append(urls, {"http://localhost:11434", "http://localhost:1234"});
  for (std::string& url : urls) url = host_and_port(url);
  return urls;
}

std::optional<OwnSandbox> codex_sandbox(const CommandLine& line, const std::string& workspace) {
  if (line.has({"--dangerously-bypass-approvals-and-sandbox", "--yolo"})) return std::nullopt;
  const Json with_project = codex_settings(line, project_directories(workspace));
  if (codex_mode(with_project) == "danger-full-access") return std::nullopt;
  OwnSandbox sandbox{.remedy = "Give codex --sandbox danger-full-access"};

  // Codex obeys a project's settings only once it trusts the project, which its terminal interface asks for.
  const Json without = codex_settings(line, {});
  const Json& projects = setting_at(without, "projects");
  const Json trust = projects.contains(workspace) ? setting_at(projects[workspace], "trust_level") : Json();
  const bool trusted = trust == "trusted" || line.has({"--trust"});
  const Json& settings = trusted ? with_project : without;
  std::string mode = codex_mode(with_project) == "read-only" ? "read-only" : codex_mode(settings);
  if (mode.empty()) {
    const bool may_write = trusted || (trust.is_null() && !line.has({"exec", "e", "review"}));
    mode = may_write ? "workspace-write" : "read-only";
  }
  // A reviewer is asked only at the sandbox's edge, and a profile of the user's may say anything.
  const bool is_known = mode == "read-only" || mode == "workspace-write" || mode == "workspace";
  if (!is_known || line.has({"--approve-for-me", "--full-auto"})) return sandbox;

  Restrictions& restrictions = sandbox.restrictions.emplace();
  restrictions.read_only = mode == "read-only" ? Words{"."} : Words{".codex", ".agents"};
  if (mode != "workspace-write" || setting_at(settings, "sandbox_workspace_write.network_access") != true)
    restrictions.only_hosts = codex_servers(line, settings);
  return sandbox;
}

std::optional<OwnSandbox> gemini_sandbox(const CommandLine& line, const std::string& workspace) {
  Words files = {join_path(settings_directory("GEMINI_CLI_HOME", ""), ".gemini/settings.json")};
  for (const std::string& project : project_directories(workspace))
    files.push_back(join_path(project, ".gemini/settings.json"));
  files.emplace_back("/etc/gemini-cli/settings.json");

  bool contained = !file_that_enables(files, {"tools.sandbox", "tools.sandbox.enabled"}).empty();
  if (line.has({"-s", "--sandbox", "--sandbox=true"})) contained = true;
  if (line.has({"--no-sandbox", "--sandbox=false"})) contained = false;
  if (const std::string chosen = environment_value("GEMINI_SANDBOX"); !chosen.empty())
    contained = chosen != "0" && chosen != "false";

  // Only a file can turn off the sandbox for each tool.
  const std::string enabler = file_that_enables(files, {"security.toolSandboxing"});
  if (!contained) {
    if (enabler.empty()) return std::nullopt;
    return OwnSandbox{.remedy = "Set security.toolSandboxing to false in " + escaped(enabler)};
  }
  OwnSandbox sandbox{.remedy = "Set GEMINI_SANDBOX=false"};
  // A script of the user's may filter the container's network.
  if (!enabler.empty() || !environment_value("GEMINI_SANDBOX_PROXY_COMMAND").empty()) return sandbox;
  Restrictions& restrictions = sandbox.restrictions.emplace();
  for (const std::string& file : files) {
    if (setting_at(json_settings(file), "tools.sandbox.networkAccess") == false)
      restrictions.only_hosts = Words{};
  }
  return sandbox;
}

}  // namespace

std::optional<OwnSandbox> own_sandbox(const std::string& agent, const CommandLine& line,
                                      const std::string& workspace) {
  if (agent == "claude") return claude_sandbox(line, workspace);
  if (agent == "codex") return codex_sandbox(line, workspace);
  if (agent == "gemini") return gemini_sandbox(line, workspace);
  return std::nullopt;
}

}  // namespace berm
