name: nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

# Each run starts from the corpus that the one before it merged.
concurrency: nightly

env:
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  shard:
    strategy:
      fail-fast: false
      matrix:
        # The repository's variable CUDA_RUNNER is the label of a runner with a card, if there is one.
        mode: ${{ fromJSON(vars.CUDA_RUNNER && '["plain", "asan", "cuda"]' || '["plain", "asan"]') }}
        shard: [1, 2, 3]
    runs-on: ${{ matrix.mode == 'cuda' && vars.CUDA_RUNNER || 'ubuntu-24.04' }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: actions/cache/restore@v4
        with:
          path: stridefuzz-out/carried
          key: carried-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: carried-
      - run: ci/nightly "$MODE" "$SHARD"
        env:
          MODE: ${{ matrix.mode }}
          SHARD: ${{ matrix.shard }}/3
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.mode }}-${{ matrix.shard }}
          overwrite: true
          path: stridefuzz-out/shards

  merge:
    needs: shard
    # A shard that found something has failed, and its corpus is wanted most of all.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          merge-multiple: true
          path: stridefuzz-out/shards
      - run: ci/nightly merge
      - uses: actions/cache/save@v4
        with:
          path: stridefuzz-out/carried
          key: carried-${{ github.run_id }}-${{ github.run_attempt }}
