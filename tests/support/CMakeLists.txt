# What tests of the public API share. support.h gives the overview.
add_library(ferry_test_support STATIC
  areas.c batches.c blocks.c check.c files.c gate.c kernel_code.c kernels.c model.c noise.c
  operations.c own.c pools.c rig.c traffic.c)
target_include_directories(ferry_test_support PUBLIC "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(ferry_test_support PUBLIC ferry PkgConfig::CRITERION Threads::Threads)
set_source_files_properties(rig.c PROPERTIES
  COMPILE_DEFINITIONS BUILT_WITH_URING=$<BOOL:${FERRY_WITH_URING}>)
