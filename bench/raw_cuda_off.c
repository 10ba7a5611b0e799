/* For a build without FERRY_WITH_CUDA, whose library lists no such device either. */
#include "bench/raw_launch.h"
#include "bench/raw_share.h"
#include "bench/raw_solver.h"

const raw_driver *const raw_cuda = NULL;
const raw_launcher *const raw_cuda_launcher = NULL;
const raw_sharer *const raw_cuda_sharer = NULL;
const raw_solver_calls *const raw_cuda_solver = NULL;
