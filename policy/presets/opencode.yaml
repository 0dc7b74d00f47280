# opencode's state, and the hosts of its own models and of the commonest providers.
preset:
  agent: true
filesystem:
  scratch:
    - ~/.local/share/opencode
    - ~/.local/share/opencode/auth.json
    - ~/.local/share/opencode/mcp-auth.json
    - ~/.local/state/opencode
    - ~/.cache/opencode
    - ~/.config/opencode
  # What a later session runs or obeys, perhaps without berm.
  read_only:
    - ~/.config/opencode/opencode.json
    - ~/.config/opencode/opencode.jsonc
    - ~/.config/opencode/config.json
    - ~/.config/opencode/tui.json*
    - ~/.config/opencode/AGENTS.md
    - ~/.config/opencode/agent*
    - ~/.config/opencode/command*
    - ~/.config/opencode/mode*
    - ~/.config/opencode/plugin*
    - ~/.config/opencode/skill*
    - ~/.config/opencode/tool*
network:
  allow:
    - opencode.ai:443
    - models.opencode.ai:443  # the list of models
    - api.anthropic.com:443
    - api.openai.com:443
    - chatgpt.com:443
    - auth.openai.com:443
    - generativelanguage.googleapis.com:443
    - api.githubcopilot.com:443
    - openrouter.ai:443
