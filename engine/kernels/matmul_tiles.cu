#include "matrices.cuh"

#define MATMUL(T) PRODUCT(matmul_tiles, tiles, Matrices, T)
FOR_EACH_WIDTH(MATMUL)
FOR_EACH_FLOAT(MATMUL)
