# shellcheck shell=bash disable=SC2034
default_version=0.11.1
memory_mib=512
crate=candle
