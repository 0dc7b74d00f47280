# Claude Code's state and model hosts.
preset:
  agent: true
filesystem:
  scratch:
    - ${CLAUDE_CONFIG_DIR:-~/.claude}
    # It saves this file through a lock directory and a temp file beside it.
    - ~/.claude.json
    - ~/.claude.json.*
    - ~/.cache/claude-cli-nodejs
    - ~/.local/state/claude
    - ~/.cache/dconf  # it asks gsettings about the desktop
  # What a later session runs or obeys, perhaps without berm.
  read_only:
    - ${CLAUDE_CONFIG_DIR:-~/.claude}/settings.json
    - ${CLAUDE_CONFIG_DIR:-~/.claude}/settings.local.json
    - ${CLAUDE_CONFIG_DIR:-~/.claude}/CLAUDE.md
    - ${CLAUDE_CONFIG_DIR:-~/.claude}/rules
    - ${CLAUDE_CONFIG_DIR:-~/.claude}/agents
    - ${CLAUDE_CONFIG_DIR:-~/.claude}/commands
    - ${CLAUDE_CONFIG_DIR:-~/.claude}/hooks
    - ${CLAUDE_CONFIG_DIR:-~/.claude}/skills
    - ${CLAUDE_CONFIG_DIR:-~/.claude}/plugins/installed_plugins.json
    - ${CLAUDE_CONFIG_DIR:-~/.claude}/plugins/cache
    - ${CLAUDE_CONFIG_DIR:-~/.claude}/local
    - ${CLAUDE_CONFIG_DIR:-~/.claude}/*.sh
network:
  allow:
    - api.anthropic.com:443
    - platform.claude.com:443  # renews the login
