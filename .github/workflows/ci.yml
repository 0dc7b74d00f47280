name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  dev:
    name: ${{ matrix.command }}
    strategy:
      fail-fast: false
      matrix:
        command: [test, lint, test-package, cross, test-sanitized address]
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # Debian 12 fixes the versions of the compiler and the linters. The tests make namespaces and trace their
    # own processes, which Docker's defaults refuse.
    container:
      image: debian:12
      options: >-
        --init --security-opt seccomp=unconfined --security-opt apparmor=unconfined
        --cap-add SYS_ADMIN --cap-add SYS_PTRACE --cap-add NET_ADMIN
    steps:
      - uses: actions/checkout@v4
      - run: ./dev ${{ matrix.command }}
