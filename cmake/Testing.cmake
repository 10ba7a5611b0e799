enable_testing()

# Sets `result` to the environment in which a test has a device of each backend of this build,
# and fails if it does not.
function(ferry_test_on_every_backend target result)
  set(environment "POCL_DEVICES=pthread pthread")
  set(backends host)
  if(FERRY_HAVE_CUDA)
    add_dependencies(${target} ferry_double_cuda ferry_double_nvrtc)
    list(APPEND environment "LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/double")
    string(APPEND backends ",cuda")
  endif()
  if(FERRY_WITH_OPENCL)
    string(APPEND backends ",opencl")
  endif()
  set(${result} ${environment} "FERRY_TEST_REQUIRE=${backends}" PARENT_SCOPE)
endfunction()
