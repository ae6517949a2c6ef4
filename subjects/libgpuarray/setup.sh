# shellcheck shell=bash disable=SC2034,SC2154
# The last release, which is the one that Debian has.
default_version=0.7.6

set_up() {
    [[ $version == "$default_version" ]] || fail "only libgpuarray $default_version is packaged"
    if [[ $(cc -print-file-name=libgpuarray.so) != /* || ! -e /etc/OpenCL/vendors/pocl.icd ]]; then
        [[ $EUID == 0 ]] && command -v apt-get >/dev/null ||
            fail "libgpuarray and PoCL are needed: install libgpuarray-dev and pocl-opencl-icd"
        { apt-get update -qq && apt-get install -qq --no-install-recommends libgpuarray-dev pocl-opencl-icd; } >&2
    fi
    # PoCL alone, with kernels on the calling thread, each compiled once for all launch sizes.
    export OCL_ICD_VENDORS=pocl.icd POCL_DEVICES=basic POCL_WORK_GROUP_SPECIALIZATION=0
    export POCL_CACHE_DIR=$cache/pocl
}
