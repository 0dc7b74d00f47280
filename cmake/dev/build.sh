# shellcheck shell=bash disable=SC2154 # sourced by ./dev
# usage: build             build/bin/berm and build/lib/libberm.so
build_product
