#!/bin/bash
# Builds the fuzz targets into $OUT, for ClusterFuzzLite and OSS-Fuzz. Each is one file that needs
# no other: the virtual GPU and the kernels are inside it.
set -euo pipefail
cd "$SRC/stridefuzz"

# -O alone would turn the overflow checks off.
export CARGO_TARGET_DIR=$WORK/target
cargo fuzz build -O --debug-assertions --features ptx
built=$CARGO_TARGET_DIR/x86_64-unknown-linux-gnu/release

for source in fuzz/fuzz_targets/*.rs; do
    target=$(basename "$source" .rs) generates=true
    case $target in
        # It runs LLVM's programs, which the machines that fuzz do not have.
        encoding) continue ;;
        ptx)
            # The image's build for coverage ignores --features.
            [[ $SANITIZER != coverage ]] || continue
            seeds=(examples/ptx/*.ptx vgpu/tests/triton/*.ptx) generates=false
            ;;
        case) seeds=(corpus/*/*.case) generates=false ;;
        collective | access_chain) seeds=(corpus/"$target"/*.case) ;;
        kernel) seeds=() ;;
        *) seeds=(corpus/array/*.case corpus/engine/*.case) ;;
    esac
    cp "$built/$target" "$OUT"

    corpus=$WORK/seeds/$target
    rm -rf "$corpus" "$OUT/${target}_seed_corpus.zip"
    mkdir -p "$corpus"
    if $generates; then
        # A generator reads no more than this.
        printf '[libfuzzer]\nmax_len = 1024\n' >"$OUT/$target.options"
        # Case files are replayed but not mutated, so a short run adds inputs that are. If it finds
        # a bug, its input becomes a seed, and the build goes on so that the bug is reported.
        "$OUT/$target" "$corpus" -runs=2000 -seed=1 -max_len=1024 -max_total_time=20 \
            -artifact_prefix="$corpus/" -verbosity=0 -print_funcs=0 || true
    fi
    for seed in "${seeds[@]}"; do cp "$seed" "$corpus/${seed//\//-}"; done
    (cd "$corpus" && python3 -m zipfile -c "$OUT/${target}_seed_corpus.zip" ./*)
done
