# Codex's state and model hosts.
preset:
  agent: true
filesystem:
  scratch:
    - ${CODEX_HOME:-~/.codex}
    - ${CODEX_HOME:-~/.codex}/auth.json
    - ${CODEX_HOME:-~/.codex}/.credentials.json
  # It cannot start in a new project without saving its trust here. Changes are undoable, and show in a diff.
  uncounted:
    - ${CODEX_HOME:-~/.codex}/config.toml
  # What a later session runs or obeys, perhaps without berm.
  read_only:
    - ${CODEX_HOME:-~/.codex}/*.config.toml
    - ${CODEX_HOME:-~/.codex}/.env
    - ${CODEX_HOME:-~/.codex}/hooks.json
    - ${CODEX_HOME:-~/.codex}/hooks
    - ${CODEX_HOME:-~/.codex}/AGENTS.md
    - ${CODEX_HOME:-~/.codex}/AGENTS.override.md
    - ${CODEX_HOME:-~/.codex}/agents
    - ${CODEX_HOME:-~/.codex}/rules
    - ${CODEX_HOME:-~/.codex}/prompts
    - ${CODEX_HOME:-~/.codex}/scripts
    - ${CODEX_HOME:-~/.codex}/*.sh
    - ${CODEX_HOME:-~/.codex}/*.py
    # Codex itself unpacks skills/.system at each start.
    - ${CODEX_HOME:-~/.codex}/skills/*/SKILL.md
    - ${CODEX_HOME:-~/.codex}/skills/*/scripts
    - ${CODEX_HOME:-~/.codex}/plugins
    - ${CODEX_HOME:-~/.codex}/packages
network:
  allow:
    - api.openai.com:443
    - chatgpt.com:443
    - auth.openai.com:443  # renews the login
