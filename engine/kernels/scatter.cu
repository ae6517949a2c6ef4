// Stores each element of the source where its id says. The walk is over the source, the ids and
// the result.
#include "ids.cuh"
#include "walk.cuh"

// Ids may repeat, and plain stores would race. These cost no more.
#define STORE(T, type, Register, constraint) \
    DEVICE void store_atomically(T* to, T value) { \
        asm volatile("st.relaxed.gpu." type " [%0], %1;" ::"l"(to), constraint(Register(value))); \
    }
STORE(u8, "u8", u16, "h") STORE(u16, "u16", u16, "h") STORE(u32, "u32", u32, "r") STORE(u64, "u64", u64, "l")

template <class T> DEVICE void scatter(const Walk<3>& walk, T* out, const T* source, const Ids& ids) {
    if (thread_number() >= walk.count) return;
    Place<3> place = walk.locate(thread_number());
    if (!ids.follow(place.offsets[1], place.offsets[2])) return;
    store_atomically(out + place.offsets[2], source[place.offsets[0]]);
}

#define SCATTER(T) \
    KERNEL scatter_##T(const __grid_constant__ Walk<3> walk, T* out, const T* source, const Ids ids) { \
        scatter(walk, out, source, ids); \
    }
FOR_EACH_WIDTH(SCATTER)
