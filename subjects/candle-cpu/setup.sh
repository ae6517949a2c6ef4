# shellcheck shell=bash disable=SC2034
default_version=0.11.1
memory_mib=512
crate=candle

set_up() {
    # A panic in candle's own thread pool, as at an integer divided by zero, poisons it for every
    # later case. With one thread there is no pool.
    export CANDLE_NUM_THREADS=${CANDLE_NUM_THREADS:-1}
}
