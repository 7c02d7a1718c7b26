name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, container: "rust:1.95-bookworm", host: x86_64-unknown-linux-gnu, binary: cerune }
          - { runner: ubuntu-24.04-arm, container: "rust:1.95-bookworm", host: aarch64-unknown-linux-gnu, binary: cerune }
          - { runner: windows-latest, host: x86_64-pc-windows-msvc, binary: cerune.exe }
          - { runner: macos-15, host: aarch64-apple-darwin, binary: cerune }
          - { runner: macos-15-intel, host: x86_64-apple-darwin, binary: cerune }
    runs-on: ${{ matrix.runner }}
    # Its glibc is older than the runner's, so the binary starts on more systems.
    container: ${{ matrix.container }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95 --profile minimal
      - run: cargo +1.95 build --release --locked
      - name: Run a program
        run: |
          echo 'print(6 * 7);' >answer.ceru
          test "$(target/release/cerune run answer.ceru)" = 42
          test "$(target/release/cerune run-native answer.ceru)" = 42
      - run: tar -czf cerune-${{ matrix.host }}.tar.gz LICENSE README.md -C target/release ${{ matrix.binary }}
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.host }}
          path: cerune-*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes cerune-*.tar.gz
        env:
          GH_TOKEN: ${{ github.token }}
