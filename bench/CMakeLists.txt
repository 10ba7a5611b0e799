# The measurements behind `ferry bench`. The baselines load their drivers at run time.
add_library(ferry_bench STATIC
  bench.c compare.c failure.c memory.c pattern.c raw.c raw_cuda.c raw_opencl.c rig.c sides.c
  cases/file_cached.c cases/pageable.c cases/pinned.c cases/relay.c)
target_include_directories(ferry_bench PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(ferry_bench
  PUBLIC ferry
  PRIVATE ferry_cuda_headers ferry_opencl_headers Threads::Threads ${CMAKE_DL_LIBS})
