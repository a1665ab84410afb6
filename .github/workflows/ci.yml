# SPDX-License-Identifier: MIT
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    container:
      # The kernels under test are Debian 12's.
      image: debian:12
      # Docker's own filter denies the host tests mbind(2) and move_pages(2).
      options: --security-opt seccomp=unconfined --init
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      # Debian 12 has neither ruff nor NumPy 2.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run
      - if: github.event_name == 'push'
        run: make test-all
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: logs
          path: build/logs
