name: pull request

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  fuzz:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: ci/pull-request
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: reports
          path: |
            stridefuzz-out/pull-request/findings
            stridefuzz-out/pull-request/reports
      # A private repository may have no code scanning.
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && !github.event.repository.private }}
        with:
          sarif_file: stridefuzz-out/pull-request/reports/replay.sarif
          category: replay
      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() && !github.event.repository.private }}
        with:
          sarif_file: stridefuzz-out/pull-request/reports/fuzz.sarif
          category: fuzz

  integrations:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: mamba-org/setup-micromamba@v2
      - run: ci/integrations
        env:
          CHROMIUM: /usr/bin/google-chrome

  action:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: ./
        with:
          targets: examples/scale.toml
          time: 20s
