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
    container: rust:1.95-bookworm
    env:
      # Wine refuses a home that is another user's, as this container's is.
      WINEPREFIX: /root/wine
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: rustup component add clippy rustfmt
      - run: .ci/run
      - run: .ci/packaging
      - run: .ci/arm-host

  # The cases on real machines of the kinds that `check` only emulates.
  other-hosts:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95 --profile minimal
      - name: Run the cases on each route whose tools are there
        run: env -u CI cargo +1.95 test --locked --profile quick --test files -- '['
        env:
          CERUNE_TEST_SAMPLE: ${{ github.sha }}
      - name: Have Apple's tools check our files and our copy of the headers
        if: runner.os == 'macOS'
        run: |
          cc -fsyntax-only tests/darwin/headers.c
          for example in hello ir_execution; do
            target/quick/cerune build-exe "examples/$example.ceru" -o program
            codesign --verify --strict --verbose program
            ./program
          done
          target/quick/cerune emit-obj examples/hello.ceru --target "$(rustc +1.95 --print host-tuple)" -o hello.o
          cc hello.o -Wl,-fatal_warnings -o program
          ./program
