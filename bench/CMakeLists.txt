# The measurements behind `ferry bench`. The baselines load their drivers at run time.
add_library(ferry_bench STATIC
  busy_threads.c compare.c copies.c counters.c cpus.c failure.c kernel.c label.c membind.c memory.c
  exporter.c pattern.c run.c scratch.c suite.c target.c target_list.c
  raw.c raw_dot_cublas.c raw_dot_openmp.c raw_host.c raw_starpu.c
  cases/all_gpus.c cases/allocation.c cases/device.c cases/duplex.c cases/few_cpus.c cases/fresh.c
  cases/file_cached.c cases/file_disk.c cases/halo.c cases/ipc.c cases/latency.c cases/launch.c
  cases/numa.c cases/pageable.c cases/peers.c cases/pinned.c cases/reduce.c cases/relay.c
  cases/replay.c cases/roundtrip.c cases/scaling.c cases/scatter.c cases/solver.c cases/task.c)
set_source_files_properties(raw_dot_openmp.c PROPERTIES COMPILE_OPTIONS -fopenmp-simd)
target_include_directories(ferry_bench PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(ferry_bench
  PUBLIC ferry PRIVATE ferry_starpu_headers Threads::Threads m ${CMAKE_DL_LIBS})

# Each baseline is a target of its own, so that its flags reach no other file.
function(ferry_add_baseline name enabled dependency)
  if(enabled)
    add_library(ferry_bench_${name} OBJECT ${ARGN})
    target_include_directories(ferry_bench_${name} PRIVATE "${PROJECT_SOURCE_DIR}")
    target_link_libraries(ferry_bench_${name} PRIVATE ferry ${dependency})
    target_sources(ferry_bench PRIVATE $<TARGET_OBJECTS:ferry_bench_${name}>)
    target_link_libraries(ferry_bench INTERFACE $<LINK_ONLY:${dependency}>)
  else()
    target_sources(ferry_bench PRIVATE ${name}_off.c)
  endif()
endfunction()

ferry_add_baseline(raw_cuda ${FERRY_HAVE_CUDA} ferry_cuda_headers raw_cuda.c raw_launch_cuda.c
                   raw_share_cuda.c raw_solver_cuda.c)
set(solver "${CMAKE_CURRENT_SOURCE_DIR}/raw_solver.cu")
set_source_files_properties(raw_solver_cuda.c PROPERTIES
  COMPILE_DEFINITIONS "SOLVER_PATH=\"${solver}\"" OBJECT_DEPENDS "${solver}")
ferry_add_baseline(raw_opencl ${FERRY_WITH_OPENCL} ferry_opencl_headers raw_opencl.c raw_launch_opencl.c)
ferry_add_baseline(disk ${FERRY_WITH_URING} PkgConfig::FERRY_URING disk.c)
