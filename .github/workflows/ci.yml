name: CI

on:
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    # .ci/run installs Debian's llvm-22 and chromium. The Rust version is fixed, as each new clippy has new warnings.
    container:
      image: rust:1.95-bookworm
      options: --init
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 22
          package-manager-cache: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Install the other prerequisites
        run: |
          rustup component add clippy rustfmt
          apt-get update -q
          apt-get install -qy python3-venv
      # The checkout belongs to the runner's user, and the hook's test clones it as root.
      - name: Let git read the checkout
        run: git config --system --add safe.directory '*'
      - run: .ci/run
