# shellcheck shell=bash disable=SC2154 # sourced by ./dev
# usage: run ARGS...       berm run ARGS...
build_product
exec "$build/bin/berm" run "$@"
