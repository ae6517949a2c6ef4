# shellcheck shell=bash disable=SC2034,SC2154
default_version=0.22.1
memory_mib=512

set_up() {
    local known
    case $version in
    0.20.*) known= ;;
    0.21.*) known='"since-0-21"' ;;
    0.22.*) return ;;
    *) fail "the adapter knows burn 0.20, 0.21 and 0.22, which is the last with an ndarray backend" ;;
    esac
    manifest=${manifest/'default = ["since-0-22"]'/"default = [$known]"}
    # The backend was a type parameter then, and no feature of burn-tensor.
    manifest=${manifest/', "ndarray"]'/]}
}
