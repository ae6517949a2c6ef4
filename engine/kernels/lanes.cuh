// Work along one axis. A team of threads shares each lane, a pack at a time.
#pragma once

#include "pack.cuh"

// As in src/lanes/mod.rs.
constexpr u32 MOST_THREADS = 512;

struct Lanes {
    Walk<2> starts;  // of each lane, in the result and in the source
    u64 length;
    i64 steps[2];
    u32 team_shift;    // a team has 2^team_shift members
    u32 spread_shift;  // who are 2^spread_shift threads apart, with other teams' between them
};

// One thread's view of its lane. A thread without one stays, because its team-mates' exchanges
// wait for the whole warp or block.
template <class T> struct Member {
    static constexpr int V = PACK_LENGTH<T>;

    const Lanes& lanes;
    u32 rank;
    u64 lane, length;
    T* out;
    const T* x;

    DEVICE Member(const Lanes& lanes, T* out, const T* x) : lanes(lanes) {
        u64 number = thread_number(), group = number >> lanes.spread_shift >> lanes.team_shift;
        rank = number >> lanes.spread_shift & team() - 1;
        lane = group << lanes.spread_shift | number & (1u << lanes.spread_shift) - 1;
        length = lane < lanes.starts.count ? lanes.length : 0;
        Place<2> start = lanes.starts.locate(minimum(lane, lanes.starts.count - 1));
        this->out = out + start.offsets[0], this->x = x + start.offsets[1];
    }

    DEVICE u32 team() const { return 1u << lanes.team_shift; }

    // The pack that starts at `first`, in an array with this step. Its count is negative past the end.
    DEVICE Run run(u64 first, i64 step) const {
        return {i64(first) * step, step, int(maximum<i64>(minimum<i64>(V, length - first), -1))};
    }

    DEVICE Pack<T> load(u64 first, T filler) const { return Pack<T>::load(x, run(first, lanes.steps[1]), filler); }

    DEVICE void store(u64 first, const Pack<T>& pack) const { pack.store_strided(out, run(first, lanes.steps[0])); }

    // Calls `f` with the first position of each of this member's packs.
    template <class F> DEVICE void each_pack(F f, u64 begin = 0, u64 end = ~0ull) const {
#pragma unroll 1
        for (u64 first = begin + rank * V; first < minimum(end, length); first += team() * V) f(first);
    }

    // Calls `f(theirs, is_earlier)` once for each bit of `rank`, with the `value` of the member that
    // differs in it. If `f` joins that to `value`, every member ends with the whole team's.
    template <class X, class F> DEVICE void butterfly(X& value, F f) const {
        __shared__ X board[MOST_THREADS];
#pragma unroll 1
        for (u32 bit = 1; bit < team(); bit *= 2) {
            u32 distance = bit << lanes.spread_shift;
            X theirs;
            if (distance < 32) {
                theirs = __shfl_xor_sync(~0u, value, distance);
            } else {
                board[threadIdx.x] = value;
                __syncthreads();
                theirs = board[threadIdx.x ^ distance];
                __syncthreads();
            }
            f(theirs, (rank & bit) != 0);
        }
    }

    template <class X> DEVICE X team_sum(X value) const {
        butterfly(value, [&](X theirs, bool) { value += theirs; });
        return value;
    }
};

template <class X, class T, int V, class F> DEVICE void each_element(const Pack<T, V>& pack, F f) {
#pragma unroll
    for (int k = 0; k < V; ++k) f(X(pack.elements[k]), k);
}
