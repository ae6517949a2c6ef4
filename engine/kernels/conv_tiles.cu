#include "patches.cuh"

#define CONV(T) PRODUCT(conv_tiles, tiles, Patches, T)
FOR_EACH_FLOAT(CONV)
