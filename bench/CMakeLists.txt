# The measurements behind `ferry bench`. The baselines load their drivers at run time.
add_library(ferry_bench STATIC
  bench.c compare.c copies.c cpus.c disk.c failure.c fleet.c kernel.c label.c membind.c memory.c
  pattern.c rig.c run.c scratch.c sides.c spinners.c tally.c
  raw.c raw_cuda.c raw_host.c raw_opencl.c raw_launch_cuda.c raw_launch_opencl.c raw_starpu.c
  cases/all_gpus.c cases/allocation.c cases/duplex.c cases/few_cpus.c cases/file_cached.c
  cases/file_disk.c cases/halo.c cases/latency.c cases/launch.c cases/numa.c cases/pageable.c
  cases/pinned.c cases/relay.c cases/roundtrip.c cases/scaling.c cases/scatter.c cases/task.c)
target_include_directories(ferry_bench PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(ferry_bench
  PUBLIC ferry
  PRIVATE ferry_cuda_headers ferry_opencl_headers ferry_starpu_headers PkgConfig::URING
          Threads::Threads ${CMAKE_DL_LIBS})
