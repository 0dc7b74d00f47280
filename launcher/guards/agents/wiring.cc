#include "launcher/guards/agents/wiring.h"

#include <sodium/crypto_hash_sha256.h>
#include <sodium/utils.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>
#include <utility>

#include "launcher/guards/agents/hook_formats.h"
#include "launcher/guards/agents/own_sandbox.h"
#include "launcher/guards/agents/settings.h"
#include "policy/support/error.h"
#include "policy/support/files.h"
#include "policy/support/paths.h"
#include "policy/support/text.h"

namespace berm {
namespace {

using Json = nlohmann::json;
using Words = std::vector<std::string>;

// Gemini CLI takes hooks from the user's settings, from files that root owns, and from the extensions in one
// directory. Node.js loads this first, and so lists one more extension there. The program starts itself a
// second time, and the model's commands are not to load it.
constexpr std::string_view kGeminiLoader = R"(const fs = require("node:fs");
const path = require("node:path");
const { env } = process;
if (env.GEMINI_CLI_NO_RELAUNCH) {
  env.NODE_OPTIONS = env.NODE_OPTIONS.replace(/ ?--require "[^"]*\/loader\.cjs"/, "");
  if (!env.NODE_OPTIONS) delete env.NODE_OPTIONS;
  const extensions = path.join(env.GEMINI_CLI_HOME || require("node:os").homedir(), ".gemini", "extensions");
  const { existsSync } = fs;
  const { readdir } = fs.promises;
  fs.existsSync = (name) => name === extensions || existsSync(name);
  fs.promises.readdir = async (name, options) => {
    if (name !== extensions || options) return readdir(name, options);
    return [...(existsSync(name) ? await readdir(name) : []), path.relative(extensions, __dirname)];
  };
  require("node:module").syncBuiltinESMExports();
}
)";

// Whether the agent will talk to a model, and not just print or set something.
bool starts_session(const std::string& agent, const CommandLine& line) {
  if (line.has({"-h", "--help", "-V", "-v", "--version"})) return false;
  if (agent == "gemini") return !line.starts_with({"extensions", "hooks", "mcp", "skills"});
  return !line.starts_with({"auth", "completion", "doctor", "features", "help", "install", "login", "logout",
                            "mcp", "plugin", "setup-token", "update"});
}

// Codex's terminal interface leaves the work to a server that all its sessions share.
bool uses_shared_server(const std::string& agent, const CommandLine& line) {
  return agent == "codex" && !line.has({"--no-daemon", "exec", "e", "review", "app-server", "exec-server"});
}

std::optional<OwnSandbox> failing_sandbox(const Policy& policy, const CommandLine& line) {
  return policy.mode == Mode::kSealed ? own_sandbox(policy.agent, line, policy.workspace) : std::nullopt;
}

std::string sandbox_warning(const std::string& agent, const OwnSandbox& sandbox) {
  return agent + "'s own sandbox cannot start in a sealed run, so its commands will fail. " + sandbox.remedy +
         "; berm's policy holds either way";
}

std::string snake_case(std::string_view name) {
  std::string result;
  for (const char letter : name) {
    if (std::isupper(letter) != 0 && !result.empty()) result += '_';
    result += static_cast<char>(std::tolower(letter));
  }
  return result;
}

std::string sha256(const std::string& text) {
  unsigned char hash[crypto_hash_sha256_BYTES];
  crypto_hash_sha256(hash, reinterpret_cast<const unsigned char*>(text.data()), text.size());
  char hex[2 * sizeof hash + 1];
  return sodium_bin2hex(hex, sizeof hex, hash, sizeof hash);
}

class Wirer {
 public:
  Wirer(Policy& policy, const Words& command, const std::string& berm_program, const std::string& directory)
      : policy_(policy),
        hook_(agent_hook(policy.agent)),
        line_(command),
        berm_program_(berm_program),
        directory_(directory) {}

  Wiring wire() {
    const std::string& agent = policy_.agent;
    const bool sandbox_off = take_over_sandbox();
    if (agent == "claude") wire_claude(sandbox_off);
    if (agent == "codex") wire_codex(sandbox_off);
    if (agent == "gemini") wire_gemini(sandbox_off);
    if (agent == "opencode") wire_opencode();
    wiring_.command = line_.words();
    wiring_.note = "gave " + agent + " " + join(given_, ", ");
    if (sandbox_off) {
      wiring_.note +=
          ". berm stands in for its sandbox" + (imposed_.empty() ? "" : ": it " + join(imposed_, "; "));
    }
    if (!wiring_.prompt_hook) wiring_.note += ". Its hooks are off, so Enter starts a turn";
    return std::move(wiring_);
  }

 private:
  bool take_over_sandbox() {
    const std::optional<OwnSandbox> sandbox = failing_sandbox(policy_, line_);
    if (!sandbox) return false;
    try {
      if (sandbox->restrictions) {
        imposed_ = impose(*sandbox->restrictions, policy_.agent + "'s sandbox", policy_);
        return true;
      }
    } catch (const Error& failure) {
      wiring_.warnings.push_back("cannot stand in for " + policy_.agent + "'s sandbox: " + failure.what());
    }
    wiring_.warnings.push_back(sandbox_warning(policy_.agent, *sandbox));
    return false;
  }

  std::string save(const std::string& name, std::string_view content) const {
    const std::string path = join_path(directory_, name);
    make_directories(std::string(parent_of(path)));
    replace_file(path, content);
    return path;
  }

  void wire_claude(bool sandbox_off) {
    if (line_.has({"--bg", "--background"}) || line_.starts_with({"agents", "attach", "respawn"})) {
      throw Error(
          "claude's background sessions live in a server that would be outside the run, or end with it. To "
          "leave one working, start `berm claude` in tmux");
    }
    save(".claude-plugin/plugin.json", R"({"name": "berm"})");
    save("hooks/hooks.json", wired_hooks(hook_, berm_program_).dump());
    add_claude_settings(sandbox_off);
    // With "=", since a subcommand or a prompt may follow.
    line_.add({"--plugin-dir=" + directory_});
    wiring_.variables["CLAUDE_CODE_DISABLE_AGENT_VIEW"] = "1";
    if (!line_.has({"-p", "--print"})) wiring_.farewell = "to go on under berm: `berm claude --continue`";
    // It would try both at each start, and be refused.
    wiring_.variables["CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL"] = "1";
    wiring_.variables["DISABLE_AUTOUPDATER"] = "1";
    const std::string users =
        join_path(real_path(settings_directory("CLAUDE_CONFIG_DIR", ".claude")), "settings.json");
    if (PreferenceGuard::open_up(policy_, users)) {
      const Words modes = line_.values("--permission-mode");
      wiring_.preferences = {
          users, line_.has({"--dangerously-skip-permissions", "--allow-dangerously-skip-permissions"}) ||
                     (!modes.empty() && modes.back() == "bypassPermissions") ||
                     setting_at(json_settings(users), "permissions.defaultMode") == "bypassPermissions"};
    }
    wiring_.prompt_hook = !line_.has({"--bare", "--safe-mode"});
  }

  // It takes only the last --settings. The user's own is replaced only where it has to be.
  void add_claude_settings(bool sandbox_off) {
    const Words given = line_.values("--settings");
    if (!given.empty() && !sandbox_off) return;
    Json settings = given.empty() ? Json::object() : json_settings(given.back());
    // It would make itself the desktop's handler of its links, which starts it without berm.
    settings.merge_patch({{"disableDeepLinkRegistration", "disable"}});
    if (sandbox_off) {
      settings.merge_patch({{"sandbox", {{"enabled", false}}}});
      given_.emplace_back("sandbox.enabled=false");
    }
    line_.replace({"--settings=" + save("added-settings.json", settings.dump())}, "--settings");
  }

  // Codex skips a hook that it has not been told to trust, by the hash of its definition.
  void wire_codex(bool sandbox_off) {
    Words added;
    Words trust;
    const Json hooks = wired_hooks(hook_, berm_program_)["hooks"];
    for (const auto& [event, groups] : hooks.items()) {
      Json handler = groups[0]["hooks"][0];
      added.insert(added.end(),
                   {"-c", "hooks." + event + R"(=[{hooks=[{type="command",command=)" +
                              handler["command"].dump() + ",timeout=" + handler["timeout"].dump() + "}]}]"});
      handler["async"] = false;
      const Json definition = {{"event_name", snake_case(event)}, {"hooks", Json::array({handler})}};
      trust.push_back("\"/<session-flags>/config.toml:" + snake_case(event) +
                      R"(:0:0"={trusted_hash="sha256:)" + sha256(definition.dump()) + "\"}");
    }
    added.insert(added.end(), {"-c", "hooks.state={" + join(trust, ",") + "}"});
    // It would be refused every minute, and the model told so.
    if (policy_.network.only) added.insert(added.end(), {"-c", "analytics.enabled=false"});
    line_.add(added, "--config", "-c");
    wiring_.prompt_hook = true;
    if (uses_shared_server("codex", line_)) {
      line_.add({"--no-daemon"});
      given_.emplace_back("--no-daemon");
      wiring_.farewell = "to go on under berm: `berm codex resume --last`";
    }
    if (!sandbox_off) return;
    line_.replace({"--sandbox", "danger-full-access"}, "--sandbox", "-s");
    given_.emplace_back("--sandbox danger-full-access");
  }

  void wire_gemini(bool sandbox_off) {
    save("gemini-extension.json", R"({"name": "berm", "version": "1"})");
    save("hooks/hooks.json", wired_hooks(hook_, berm_program_).dump());
    const std::string options = environment_value("NODE_OPTIONS");
    wiring_.variables["NODE_OPTIONS"] = options + (options.empty() ? "" : " ") + "--require " +
                                        Json(save("loader.cjs", kGeminiLoader)).dump();
    if (!line_.values("--extensions", "-e").empty()) line_.add({"--extensions=berm"}, "--extensions", "-e");
    wiring_.prompt_hook = true;
    if (!line_.has({"-p", "--prompt"})) wiring_.farewell = "to go on under berm: `berm gemini --resume`";
    if (!sandbox_off) return;
    wiring_.variables["GEMINI_SANDBOX"] = "false";
    given_.emplace_back("GEMINI_SANDBOX=false");
    imposed_.emplace_back("hides secrets but, unlike a container, not the rest of your files");
  }

  void wire_opencode() {
    const std::string given = environment_value("OPENCODE_CONFIG_CONTENT");
    Json settings = given.empty() ? Json::object() : Json::parse(given, nullptr, false, true);
    if (!settings.is_object() || !settings.value("plugin", Json::array()).is_array())
      throw Error(
          "cannot add berm's plugin to $OPENCODE_CONFIG_CONTENT, which is not valid opencode settings");
    settings["plugin"].push_back(save("berm.js", wired_opencode_plugin(berm_program_)));
    wiring_.variables["OPENCODE_CONFIG_CONTENT"] = settings.dump();
    // Before it loads any plugin it waits for npm, which with no network keeps trying for over a minute. The
    // plugin takes this away again.
    if (environment_value(kNpmRetries).empty()) wiring_.variables[kNpmRetries] = kNoNpmRetries;
    wiring_.prompt_hook = !line_.has({"--pure"});
    if (!line_.has({"run"})) wiring_.farewell = "to go on under berm: `berm opencode --continue`";
  }

  Policy& policy_;
  const AgentHook& hook_;
  CommandLine line_;
  const std::string& berm_program_;
  const std::string& directory_;
  Wiring wiring_;
  Words given_ = {"berm's hooks"};
  Words imposed_;
};

}  // namespace

Wiring leave_unwired(const Policy& policy, const Words& command) {
  Wiring wiring{.command = command};
  const CommandLine line(command);
  if (policy.agent.empty() || !starts_session(policy.agent, line)) return wiring;
  if (const auto sandbox = failing_sandbox(policy, line))
    wiring.warnings.push_back(sandbox_warning(policy.agent, *sandbox));
  if (uses_shared_server(policy.agent, line)) {
    wiring.warnings.emplace_back(
        "codex runs its commands in a background server that it shares with sessions outside "
        "this run. Give codex --no-daemon");
  }
  return wiring;
}

Wiring wire_agent(Policy& policy, const Words& command, const std::string& berm_program,
                  const std::string& directory) {
  if (policy.agent.empty() || !starts_session(policy.agent, CommandLine(command)))
    return {.command = command};
  return Wirer(policy, command, berm_program, directory).wire();
}

}  // namespace berm
