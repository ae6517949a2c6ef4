#include "matrices.cuh"

#define MATMUL(T) PRODUCT(matmul_dots, dots, Matrices, T)
FOR_EACH_WIDTH(MATMUL)
FOR_EACH_FLOAT(MATMUL)
