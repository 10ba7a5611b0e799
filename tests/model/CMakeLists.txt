# Without Criterion, under which ThreadSanitizer does not start.
add_executable(ferry-test-model
  copies.c handles.c kernels.c leases.c machine.c main.c operands.c program.c report.c shadow.c
  step.c store.c traffic.c ../support/kernel_code.c)
target_include_directories(ferry-test-model PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(ferry-test-model PRIVATE ferry Threads::Threads)

set(environment "POCL_DEVICES=pthread pthread")
if(FERRY_HAVE_CUDA)
  add_dependencies(ferry-test-model ferry_double_cuda ferry_double_nvrtc)
  list(APPEND environment
       "LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/double" "FERRY_TEST_REQUIRE=cuda,opencl"
       "FERRY_DOUBLE_GPUS=3" "FERRY_DOUBLE_PEERS=0-1")
else()
  list(APPEND environment "FERRY_TEST_REQUIRE=opencl")
endif()

set(operations 200000)
if(FERRY_SANITIZE MATCHES thread)
  set(operations 16000)
elseif(FERRY_SANITIZE)
  set(operations 40000)
endif()

add_test(NAME model COMMAND ferry-test-model --operations ${operations})
set_tests_properties(model PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 1200)
