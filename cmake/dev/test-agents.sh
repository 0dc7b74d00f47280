# shellcheck shell=bash disable=SC2154 # sourced by ./dev
# usage: test-agents [RE]  installs four real agents with npm and drives them against a scripted model
need agents
if ! command -v npm >/dev/null || ! node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)'; then
  echo "dev: the agents need Node.js 20 or later, with npm" >&2
  exit 1
fi
build_product

agents=$build/agents
if ! cmp -s "$top/tests/agents/package.json" "$agents/installed.json"; then
  mkdir -p "$agents"
  cp "$top/tests/agents/package.json" "$agents"
  npm install --prefix "$agents" --ignore-scripts --no-audit --no-fund >&2
  cp "$agents/package.json" "$agents/installed.json"
fi

# The agents call outside hosts whatever model they are given, so they get a network with only loopback.
isolated=(unshare --net)
((EUID == 0)) || isolated+=(--map-current-user --keep-caps)
# shellcheck disable=SC2016 # expanded by the inner shell
exec "${isolated[@]}" sh -c 'PATH=$PATH:/usr/sbin ip link set lo up && exec "$@"' sh \
  setpriv --ambient-caps=-all env -i PATH=/usr/bin:/bin BERM="$build/bin/berm" AGENT_MODULES="$agents/node_modules" \
  BERM_TEST_KEEP="${BERM_TEST_KEEP:-}" "$(node -p process.execPath)" --test-reporter=spec \
  --test-name-pattern="${1:-.}" "$top/tests/agents/all.js"
