# shellcheck shell=bash disable=SC2154 # sourced by ./dev
# usage: bench [WORD]      measure berm and its peers, and rewrite docs/performance.md; or print the rows with WORD
need build test agents bench
configure -DBERM_TESTS=ON
cmake --build "$build" --parallel "$(nproc)" --target berm-suite >&2
npm_install "$top/tests/agents" "$build/agents"
# With addresses in its lock file, `npm ci` needs nothing but this cache.
npm_install "$top/bench" "$build/bench/npm" --cache "$build/bench/npm/cache" --omit-lockfile-registry-resolved=false
ln -sf "$(node -p process.execPath)" "$(command -v npm)" "$build/bench/npm/node_modules/.bin"

work=$build/bench/work
rm -rf "$work"
mkdir "$work"
cp "$top/docs/performance.md" "$work"
as_user=()
if ((EUID == 0)); then
  user=${BERM_BENCH_USER:-nobody}
  chown -R "$user" "$work"
  as_user=(setpriv --reuid="$user" --regid="$(id -g "$user")" --clear-groups)
fi
offline "${as_user[@]}" "$build/bench/berm-suite" "$top" "$build" "$work" "$@"
(($#)) || cp "$work"/performance.{md,svg} "$top/docs"
