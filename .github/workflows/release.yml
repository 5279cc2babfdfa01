name: Release

on:
  push:
    tags: ["v*"]
  # Builds everything and publishes nothing.
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    name: ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        # Each is built on its own platform, so that it can be tested there and the .vsix is labelled for it.
        include:
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: windows-2022, target: x86_64-pc-windows-msvc, suffix: .exe }
    env:
      TARGET: ${{ matrix.target }}
      BINARY: mirverify${{ matrix.suffix }}
    steps:
      - name: Keep line endings as committed
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 22
          package-manager-cache: false
      - name: Install Rust
        run: rustup toolchain install stable --profile minimal --no-self-update && rustup default stable
      - name: Build and test
        run: cargo test --release --locked --test cli && cargo build --release --locked
      - name: Pack the binary
        run: |
          mkdir dist
          if [ "$RUNNER_OS" = Windows ]; then
            7z a "dist/mirverify-$TARGET.zip" "./target/release/$BINARY" README.md LICENSE
          else
            tar -czf "dist/mirverify-$TARGET.tar.gz" README.md LICENSE -C target/release "$BINARY"
          fi
      - name: Pack the VS Code extension
        working-directory: vscode-ext
        run: |
          npm ci
          MIRVERIFY="../target/release/$BINARY" npm run package
          mv ./*.vsix ../dist/
      - name: Pack the wheel
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          # On Linux this builds again, in a container with an older C library than the runner's.
          manylinux: "2_28"
          args: --release --out dist
      - name: Try the wheel
        run: pipx run --spec "$(echo ./dist/*.whl)" mirverify target list
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: dist/
          if-no-files-found: error

  publish:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum mirverify-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes mirverify-* SHA256SUMS
