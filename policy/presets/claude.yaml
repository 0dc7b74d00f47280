# Claude Code's state and model hosts.
preset:
  agent: true
  read_only_if_named_in: ["${CLAUDE_CONFIG_DIR:-~/.claude}/settings.json"]
filesystem:
  scratch:
    - ${CLAUDE_CONFIG_DIR:-~/.claude}
    - ${CLAUDE_CONFIG_DIR:-~/.claude}/.credentials.json
    - $CLAUDE_CONFIG_DIR/.claude.json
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
    - ${CLAUDE_CONFIG_DIR:-~/.claude}/plugins/known_marketplaces.json
    - ${CLAUDE_CONFIG_DIR:-~/.claude}/plugins/marketplaces
    - ${CLAUDE_CONFIG_DIR:-~/.claude}/plugins/cache
    - ${CLAUDE_CONFIG_DIR:-~/.claude}/output-styles
    - ${CLAUDE_CONFIG_DIR:-~/.claude}/daemon
    - ${CLAUDE_CONFIG_DIR:-~/.claude}/scripts
    - ${CLAUDE_CONFIG_DIR:-~/.claude}/bin
    - ${CLAUDE_CONFIG_DIR:-~/.claude}/local
    - ${CLAUDE_CONFIG_DIR:-~/.claude}/*.sh
    - ${CLAUDE_CONFIG_DIR:-~/.claude}/*.py
    - ${CLAUDE_CONFIG_DIR:-~/.claude}/*.js
    - ${CLAUDE_CONFIG_DIR:-~/.claude}/*.mjs
    - ${CLAUDE_CONFIG_DIR:-~/.claude}/*.cjs
    - ${CLAUDE_CONFIG_DIR:-~/.claude}/*.ts
    - ${CLAUDE_CONFIG_DIR:-~/.claude}/statusline
network:
  allow:
    - api.anthropic.com:443
    - platform.claude.com:443  # renews the login
