#include "launcher/guards/agents/hook_formats.h"

#include <nlohmann/json.hpp>
#include <vector>

#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// Codex has no event for a tool that failed, so the hook also runs before the next tool.
constexpr AgentHook kHooks[] = {
    {"claude", ".claude/settings.json", "PostToolUse PostToolUseFailure", "UserPromptSubmit"},
    {"codex", ".codex/hooks.json", "PreToolUse PostToolUse", "UserPromptSubmit"},
    {"gemini", ".gemini/settings.json", "AfterTool", "BeforeAgent"},
    {"opencode", ".opencode/plugins/berm.js", "", ""}};

// opencode tells a plugin nothing of a tool that failed, so this adds to the next request to the model.
constexpr std::string_view kOpencodePlugin = R"(export const Berm = async ({ $ }) => ({
  "experimental.chat.system.transform": async (_input, output) => {
    const refusals = await $`berm hook opencode`.quiet().nothrow().text();
    if (refusals) output.system.push(refusals);
  },
});
)";

// It follows a line that defines `berm`. A subagent's task arrives as a prompt too, in a session with a
// parent.
constexpr std::string_view kWiredOpencodePlugin = R"(export const BermRun = async ({ $ }) => {
  if (process.env[berm.variable] === berm.value) delete process.env[berm.variable];
  const hook = (words, event) =>
    $`${berm.program} hook ${words} opencode < ${new Response(JSON.stringify(event))}`.quiet().nothrow().text();
  const subagents = new Set();
  return {
    event: async ({ event }) => {
      if (event.type === "session.created" && event.properties.info?.parentID) subagents.add(event.properties.info.id);
    },
    "chat.message": async ({ sessionID }, { parts }) => {
      if (subagents.has(sessionID)) return;
      const typed = parts.find((part) => part.type === "text" && !part.synthetic);
      const text = await hook(["--prompt"], { prompt: typed?.text ?? "" });
      const { id, messageID } = parts.at(-1) ?? {};
      if (text && id) parts.push({ id: `${id}b`, sessionID, messageID, type: "text", synthetic: true, text });
    },
    "experimental.chat.system.transform": async (_input, output) => {
      const refusals = await hook([], {});
      if (refusals) output.system.push(refusals);
    },
  };
};
)";

// An agent takes some exit codes as a veto, such as the shell's 127 for a teammate who has no berm.
std::string hook_command(const std::vector<std::string>& words) {
  return shell_words(words) + " 2>/dev/null || true";
}

std::string indented(std::string_view text) {
  std::string result;
  for (const std::string& line : split(text, '\n')) {
    if (!line.empty()) result += "    " + line + "\n";
  }
  return result;
}

}  // namespace

std::span<const AgentHook> agent_hooks() { return kHooks; }

const AgentHook& agent_hook(std::string_view agent) {
  std::vector<std::string> names;
  for (const AgentHook& hook : kHooks) {
    if (hook.agent == agent) return hook;
    names.emplace_back(hook.agent);
  }
  throw Error((agent.empty() ? "name an agent" : "unknown agent \"" + escaped(agent) + "\"") +
              "; berm has hooks for " + join(names, ", "));
}

std::string hook_settings(const AgentHook& hook) {
  if (hook.events.empty()) return std::string(kOpencodePlugin);
  const nlohmann::json handler = {{"type", "command"},
                                  {"command", hook_command({"berm", "hook", std::string(hook.agent)})}};
  nlohmann::json settings;
  for (const std::string& event : split(hook.events, ' ')) settings["hooks"][event][0]["hooks"][0] = handler;
  return settings.dump(2) + "\n";
}

nlohmann::json wired_hooks(const AgentHook& hook, const std::string& berm_program) {
  const std::string agent(hook.agent);
  // A minute, which Gemini CLI counts in milliseconds.
  const int timeout = agent == "gemini" ? 60'000 : 60;
  nlohmann::json hooks;
  const auto add = [&](const std::string& event, const std::vector<std::string>& words) {
    nlohmann::json handler = {{"type", "command"}, {"command", hook_command(words)}, {"timeout", timeout}};
    if (agent == "gemini") handler["name"] = "berm";
    hooks[event][0]["hooks"][0] = handler;
  };
  for (const std::string& event : split(hook.events, ' ')) add(event, {berm_program, "hook", agent});
  add(std::string(hook.prompt_event), {berm_program, "hook", "--prompt", agent});
  return {{"hooks", hooks}};
}

std::string wired_opencode_plugin(const std::string& berm_program) {
  const nlohmann::json facts = {
      {"program", berm_program}, {"variable", kNpmRetries}, {"value", kNoNpmRetries}};
  return "const berm = " + facts.dump() + ";\n" + std::string(kWiredOpencodePlugin);
}

std::string_view agents_paragraph() {
  return "You run under berm, which limits the files, commands and hosts that you can use. If an edit or a\n"
         "command fails with \"Permission denied\" or \"Disk quota exceeded\", run `berm why` and follow "
         "its\n"
         "advice. Do not retry a refused action or work around it: take another approach, or tell the user\n"
         "what you need. `berm status` shows the budget that is left. Run builds and tests as\n"
         "`berm brief -- COMMAND` to get the first error in place of the whole output.\n";
}

std::string agent_setup_text(std::string_view agent) {
  std::string text =
      "An agent's edit tool sees only an error number. A hook gives the model berm's reason.\n"
      "`berm start` adds that hook by itself; these settings are for `berm run`.\n";
  for (const AgentHook& hook : kHooks) {
    if (!agent.empty() && hook.agent != agent) continue;
    text += "\nFor " + std::string(hook.agent) + ", add to " + std::string(hook.file) + ":\n\n" +
            indented(hook_settings(hook));
  }
  return text + "\nFor any agent, add to AGENTS.md:\n\n" + indented(agents_paragraph());
}

}  // namespace berm
