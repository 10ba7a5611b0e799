/* For a build without FERRY_WITH_CUDA, whose library lists no such device either. */
#include "bench/raw_launch.h"

const raw_driver *const raw_cuda = NULL;
const raw_launcher *const raw_cuda_launcher = NULL;
