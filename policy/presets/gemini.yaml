# Gemini CLI's state and model hosts.
preset:
  agent: true
filesystem:
  scratch:
    - ${GEMINI_CLI_HOME:-~}/.gemini
    - ${GEMINI_CLI_HOME:-~}/.gemini/oauth_creds.json
    - ${GEMINI_CLI_HOME:-~}/.gemini/mcp-oauth-tokens.json
  # What a later session runs or obeys, perhaps without berm.
  read_only:
    - ${GEMINI_CLI_HOME:-~}/.gemini/settings.json
    - ${GEMINI_CLI_HOME:-~}/.gemini/.env
    - ${GEMINI_CLI_HOME:-~}/.gemini/agents
    - ${GEMINI_CLI_HOME:-~}/.gemini/commands
    - ${GEMINI_CLI_HOME:-~}/.gemini/extensions
    - ${GEMINI_CLI_HOME:-~}/.gemini/hooks
    - ${GEMINI_CLI_HOME:-~}/.gemini/policies
    - ${GEMINI_CLI_HOME:-~}/.gemini/skills
    - ${GEMINI_CLI_HOME:-~}/.gemini/scripts
    - ${GEMINI_CLI_HOME:-~}/.gemini/*.sh
    - ${GEMINI_CLI_HOME:-~}/.gemini/*.py
    - ${GEMINI_CLI_HOME:-~}/.gemini/tmp/bin
network:
  allow:
    - generativelanguage.googleapis.com:443
    - cloudcode-pa.googleapis.com:443
    - aiplatform.googleapis.com:443
    - "*-aiplatform.googleapis.com:443"
    - oauth2.googleapis.com:443  # renews the login
