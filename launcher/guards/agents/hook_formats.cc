#include "launcher/guards/agents/hook_formats.h"

#include <vector>

#include "policy/support/error.h"
#include "policy/support/text.h"

namespace berm {
namespace {

// Codex has no event for a tool that failed, so the hook also runs before the next tool.
constexpr AgentHook kHooks[] = {{"claude", ".claude/settings.json", "PostToolUse PostToolUseFailure"},
                                {"codex", ".codex/hooks.json", "PreToolUse PostToolUse"},
                                {"gemini", ".gemini/settings.json", "AfterTool"},
                                {"opencode", ".opencode/plugins/berm.js", ""}};

// opencode tells a plugin nothing of a tool that failed, so this adds to the next request to the model.
constexpr std::string_view kOpencodePlugin = R"(export const Berm = async ({ $ }) => ({
  "experimental.chat.system.transform": async (_input, output) => {
    const refusals = await $`berm hook opencode`.nothrow().text();
    if (refusals) output.system.push(refusals);
  },
});
)";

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
  std::vector<std::string> entries;
  for (const std::string& event : split(hook.events, ' ')) {
    entries.push_back("  \"" + event + R"(": [{"hooks": [{"type": "command", "command": "berm hook )" +
                      std::string(hook.agent) + "\"}]}]");
  }
  return "{\"hooks\": {\n" + join(entries, ",\n") + "\n}}\n";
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
      "An agent's edit tool sees only an error number. A hook gives the model berm's reason.\n";
  for (const AgentHook& hook : kHooks) {
    if (!agent.empty() && hook.agent != agent) continue;
    text += "\nFor " + std::string(hook.agent) + ", add to " + std::string(hook.file) + ":\n\n" +
            indented(hook_settings(hook));
  }
  return text + "\nFor any agent, add to AGENTS.md:\n\n" + indented(agents_paragraph());
}

}  // namespace berm
