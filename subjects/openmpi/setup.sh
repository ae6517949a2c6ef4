# shellcheck shell=bash disable=SC2034,SC2154
# Without @VERSION, the system's Open MPI runs. Debian 12's is 4.1.4.
default_version=system

set_up() {
    if [[ $version == system ]]; then
        if ! command -v orterun >/dev/null; then
            [[ $EUID == 0 ]] && command -v apt-get >/dev/null ||
                fail "Open MPI 4 is needed: install openmpi-bin, or name a version, as in openmpi@4.1.1"
            { apt-get update -qq && apt-get install -qq --no-install-recommends openmpi-bin; } >&2
        fi
        OPENMPI_RUN=$(command -v orterun) OPENMPI_LIBRARY=libmpi.so.40
    else
        [[ $version == 4.* ]] || fail "only Open MPI 4 is supported: 5 does not start on loopback alone"
        local prefix=$cache/$version
        if [[ ! -e $prefix/installed ]]; then
            command -v micromamba >/dev/null ||
                fail "micromamba is needed to install Open MPI $version; see https://mamba.readthedocs.io"
            rm -rf "$prefix"
            micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
                "openmpi=$version" >&2
            touch "$prefix/installed"
        fi
        OPENMPI_RUN=$prefix/bin/orterun OPENMPI_LIBRARY=$prefix/lib/libmpi.so.40
    fi
    export OPENMPI_RUN OPENMPI_LIBRARY
}
