#include "patches.cuh"

#define CONV(T) PRODUCT(conv_dots, dots, Patches, T)
FOR_EACH_FLOAT(CONV)
