# What tests of the public API share. support.h gives the overview.
add_library(ferry_test_support STATIC
  areas.c batches.c blocks.c check.c files.c fixture.c kernel_code.c kernels.c model.c
  operations.c own.c pause.c pools.c random.c traffic.c)
target_include_directories(ferry_test_support PUBLIC "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(ferry_test_support PUBLIC ferry PkgConfig::CRITERION Threads::Threads)
set_source_files_properties(fixture.c PROPERTIES
  COMPILE_DEFINITIONS BUILT_WITH_URING=$<BOOL:${FERRY_WITH_URING}>)
if(FERRY_SANITIZE MATCHES address) # Nothing calls into it, so a static library would leave it out.
  target_sources(ferry_test_support INTERFACE asan_fork.c)
endif()
