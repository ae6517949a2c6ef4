name: fuzz

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read

jobs:
  check:
    if: github.event_name != 'schedule'
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95.0 --profile minimal --component clippy,rustfmt && rustup default 1.95.0
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  fuzz:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - run: ci/fuzz "$TIME" --jobs "$(nproc)"
        env:
          TIME: ${{ github.event_name == 'schedule' && '1h' || '3m' }}
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: findings
          path: |
            stridefuzz-out/findings
            stridefuzz-out/*.json
