# shellcheck shell=bash disable=SC2034,SC2154
default_version=19

# Prints the folder of conda-forge's package SPEC, which has PROGRAM. It is installed only once.
from_conda() {
    local spec=$1 program=$2 prefix=$cache/${1/=/-}
    if [[ ! -x $prefix/bin/$program ]]; then
        command -v micromamba >/dev/null ||
            fail "micromamba is needed to install $spec; or set STRIDEFUZZ_LLVM to the folders of your own LLVM's programs"
        micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$spec" >&2 ||
            fail "could not install $spec from conda-forge"
    fi
    echo "$prefix/bin"
}

set_up() {
    [[ -z ${STRIDEFUZZ_LLVM:-} ]] || return 0
    local major=${version%%.*} tools translator
    ((major >= 15)) || fail "LLVM 15 or later is needed"
    tools=$(from_conda "llvm-tools=$version" llc)
    # opt reads the bitcode of older releases, so two translators serve every version.
    major=$((major >= 19 ? 19 : 15))
    translator=$(from_conda "llvm-spirv-$major" "llvm-spirv-$major")
    export STRIDEFUZZ_LLVM=$tools:$translator
}
