/* For a build without FERRY_WITH_OPENCL, whose library lists no such device either. */
#include "bench/raw_launch.h"

const raw_driver *const raw_opencl = NULL;
const raw_launcher *const raw_opencl_launcher = NULL;
