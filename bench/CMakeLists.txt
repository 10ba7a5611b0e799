# The measurements behind `ferry bench`. The baselines load their drivers at run time.
add_library(ferry_bench STATIC
  bench.c compare.c copies.c disk.c failure.c kernel.c label.c memory.c pattern.c rig.c run.c
  scratch.c sides.c
  raw.c raw_cuda.c raw_host.c raw_opencl.c raw_launch_cuda.c raw_launch_opencl.c
  cases/allocation.c cases/duplex.c cases/file_cached.c cases/file_disk.c cases/halo.c
  cases/latency.c cases/launch.c cases/pageable.c cases/pinned.c cases/relay.c cases/roundtrip.c
  cases/scatter.c)
target_include_directories(ferry_bench PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(ferry_bench
  PUBLIC ferry
  PRIVATE ferry_cuda_headers ferry_opencl_headers PkgConfig::URING Threads::Threads ${CMAKE_DL_LIBS})
