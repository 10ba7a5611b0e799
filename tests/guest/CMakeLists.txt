# Tests for the emulated machine that ./boot starts. They are .ci/guest's to run, not CTest's.
add_executable(ferry-test-guest witness.c discovery.c gpus.c policies.c ranks.c)
target_link_libraries(ferry-test-guest PRIVATE ferry ferry_test_support PkgConfig::CRITERION)
add_dependencies(ferry-test-guest ferry_command)
if(FERRY_HAVE_CUDA)
  add_dependencies(ferry-test-guest ferry_double_cuda)
endif()
