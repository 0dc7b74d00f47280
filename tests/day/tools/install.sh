#!/usr/bin/env bash
# install.sh DIRECTORY: installs there the tools that Debian lacks, or whose Debian package starts a server.
# A trial sees the directory as /opt/tools.
set -euo pipefail

here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
tools=$(realpath -m "$1")
wanted=$(cat "$here"/{conda.txt,package.json,install.sh,registry.py} | sha256sum)
[[ $(cat "$tools/installed" 2>/dev/null) != "$wanted" ]] || exit 0
if ! command -v micromamba >/dev/null; then
  echo "dev: the whole day needs micromamba, to install from conda-forge; --quick does not" >&2
  exit 1
fi

rm -rf "$tools"
mkdir -p "$tools"/{bin,npm}
micromamba create -qy -p "$tools/conda" --relocate-prefix /opt/tools/conda --override-channels -c conda-forge \
  -f "$here/conda.txt"
cp "$here/package.json" "$tools/npm"
"$tools/conda/bin/node" "$tools/conda/bin/npm" install --prefix "$tools/npm" --ignore-scripts --no-audit --no-fund
"$here/registry.py" "$tools/npm" "$tools/registry"

# One by one, since conda's bin has a Python that would hide Debian's.
cd "$tools/bin"
ln -s ../conda/bin/{node,npm,npx,uv,uvx,ruff,redis-server,redis-cli,initdb,pg_ctl,pg_dump,psql} .
ln -s ../npm/node_modules/.bin/{corepack,prettier,tsc} .
# In .bin, corepack's stand-ins have taken these two names.
ln -s ../npm/node_modules/pnpm/bin/pnpm.cjs pnpm
ln -s ../npm/node_modules/yarn/bin/yarn.js yarn
ln -s "../npm/node_modules/@anthropic-ai/claude-code-linux-$(./node -p process.arch)/claude" .
echo "$wanted" >"$tools/installed"
