# shellcheck shell=bash disable=SC2154 # sourced by ./dev
# usage: demo              berm stops a runaway script in a temp repository, then undoes it
need demo
build_product
PATH=$build/bin:$PATH exec "$top/docs/examples/demo.sh"
