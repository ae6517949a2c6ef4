// Stores each element of the source where its id says. The walk is over the source, the ids and
// the result.
#include "ids.cuh"
#include "walk.cuh"

template <class T> DEVICE void scatter(const Walk<3>& walk, T* out, const T* source, const Ids& ids) {
    if (thread_number() >= walk.count) return;
    Place<3> place = walk.locate(thread_number());
    if (!ids.follow(place.offsets[1], place.offsets[2])) return;
    // Ids may repeat. A volatile store is a relaxed atomic one, so one value stays whole.
    *static_cast<volatile T*>(out + place.offsets[2]) = source[place.offsets[0]];
}

#define SCATTER(T) \
    KERNEL scatter_##T(const __grid_constant__ Walk<3> walk, T* out, const T* source, const Ids ids) { \
        scatter(walk, out, source, ids); \
    }
FOR_EACH_WIDTH(SCATTER)
