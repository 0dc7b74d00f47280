# shellcheck shell=bash disable=SC2154 # sourced by ./dev
# usage: test-agents [RE]  installs four real agents with npm and drives them against a scripted model
need agents
npm_install "$top/tests/agents" "$build/agents"
build_product
offline env -i PATH=/usr/bin:/bin BERM="$build/bin/berm" AGENT_MODULES="$build/agents/node_modules" \
  BERM_TEST_KEEP="${BERM_TEST_KEEP:-}" "$(node -p process.execPath)" --test-reporter=spec \
  --test-name-pattern="${1:-.}" "$top/tests/agents/all.js"
