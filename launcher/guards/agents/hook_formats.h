#pragma once

// The hook mechanisms of known agents, and what a user adds to have `berm hook` called.

#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>
#include <string_view>

namespace berm {

struct AgentHook {
  std::string_view agent;  // "claude"
  std::string_view file;   // where the settings go, from the workspace
  // The events that call the hook, separated by spaces. With none, a plugin calls it and takes plain text.
  std::string_view events;
  std::string_view prompt_event;  // for `berm hook --prompt`
};

std::span<const AgentHook> agent_hooks();

// Throws Error for an unknown agent.
const AgentHook& agent_hook(std::string_view agent);

// What to merge into `hook.file`. It ends with a newline.
std::string hook_settings(const AgentHook& hook);

// The same for one attended run, with the prompt's hook too. `berm_program` is the path to call.
nlohmann::json wired_hooks(const AgentHook& hook, const std::string& berm_program);
std::string wired_opencode_plugin(const std::string& berm_program);

// That plugin unsets this variable if it has this value, which is spelled as no person would.
inline constexpr const char* kNpmRetries = "npm_config_fetch_retries";
inline constexpr const char* kNoNpmRetries = "000";

// A paragraph for AGENTS.md that tells a model how to work under berm. It ends with a newline.
std::string_view agents_paragraph();

// For `berm init`: the settings for `agent`, or for every agent, and then the paragraph.
std::string agent_setup_text(std::string_view agent = "");

}  // namespace berm
