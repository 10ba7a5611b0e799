# Ferry's CUDA backend, through the public API. ferry-test-cuda runs on whichever driver the loader
# finds, a real one included; ferry-test-cuda-faults needs the double. CTest gives both the double.
if(NOT FERRY_HAVE_CUDA)
  return()
endif()

add_library(ferry_cuda_harness OBJECT code.c harness.c pattern.c pieces.c)
target_link_libraries(ferry_cuda_harness PUBLIC
  ferry ferry_cuda_client PkgConfig::CRITERION Threads::Threads)

function(add_cuda_test name)
  add_executable(ferry-test-${name} ${ARGN})
  target_link_libraries(ferry-test-${name} PRIVATE ferry_cuda_harness)
  add_dependencies(ferry-test-${name} ferry_double_cuda ferry_double_nvrtc)
  add_test(NAME ${name} COMMAND ferry-test-${name})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/double" TIMEOUT 600)
endfunction()

add_subdirectory(interop/binaries)

# Linked, though NVTX opens it by its path, so that it goes wherever the test program does.
add_library(ferry_nvtx_tool SHARED interop/nvtx_tool.c)
target_link_libraries(ferry_nvtx_tool PRIVATE ferry_cuda_headers Threads::Threads ${CMAKE_DL_LIBS})

add_cuda_test(cuda
  interop/attributes.c interop/batches.c interop/binaries.c interop/capture.c interop/compiling.c
  interop/contexts.c interop/contract.c interop/dlpack.c interop/fault.c interop/fork.c
  interop/linking.c interop/managed.c interop/mapped.c interop/memory.c interop/native.c
  interop/nsight.c interop/own_work.c interop/pins.c interop/pointers.c interop/program.c interop/reservation.c
  interop/shareable.c interop/shared.c interop/streams.c)
target_link_libraries(ferry-test-cuda PRIVATE ferry_cuda_binaries ferry_nvtx_tool)
add_cuda_test(cuda-faults
  faults/builds.c faults/pageable_copy.c faults/discovery.c faults/call_counts.c faults/errors.c
  faults/eviction.c faults/gather.c faults/graphs.c faults/loss.c faults/managed.c faults/members.c
  faults/tracing.c faults/overlap.c faults/peer_failures.c faults/peers.c faults/injection.c
  faults/out_of_memory.c faults/shareable.c faults/sources.c faults/sweep.c)
add_dependencies(ferry-test-cuda-faults ferry_double_nvrtc_12 ferry_double_jit_link)
