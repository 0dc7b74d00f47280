#pragma once

#include <string_view>

namespace berm {

// The files and folders of a project from which a coding agent runs commands in a later session. Skills,
// subagents and slash commands can each carry a script, a hook or a grant of tools.
inline constexpr std::string_view kAgentSettings[] = {
    ".mcp.json", ".agents/skills",
    // Claude Code
    ".claude/settings.json", ".claude/settings.local.json", ".claude/hooks", ".claude/skills",
    ".claude/agents", ".claude/commands", ".claude/scripts",
    // Codex
    ".codex/config.toml", ".codex/hooks.json", ".codex/hooks", ".codex/rules", ".codex/skills",
    ".codex/agents",
    // Gemini CLI
    ".gemini/settings.json", ".gemini/.env", ".gemini/hooks", ".gemini/skills", ".gemini/agents",
    ".gemini/commands", ".gemini/policies", ".gemini/extensions",
    // opencode
    "opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc",
    ".opencode/plugin", ".opencode/plugins", ".opencode/tool", ".opencode/tools", ".opencode/agent",
    ".opencode/agents", ".opencode/command", ".opencode/commands", ".opencode/skill", ".opencode/skills",
    // Cursor
    ".cursor/mcp.json", ".cursor/hooks.json", ".cursor/hooks"};

}  // namespace berm
