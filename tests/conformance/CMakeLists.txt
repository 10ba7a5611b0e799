# One binary that runs over every device present. For a run under compute-sanitizer, leave out
# what is too large for it or takes the process apart:
#   ferry-test-conformance --filter '!(*huge|*seccomp|*fork)/*'
file(GLOB sources CONFIGURE_DEPENDS *.c)
if(NOT FERRY_WITH_OPENCL) # these call OpenCL themselves
  list(FILTER sources EXCLUDE REGEX "/(hardware_query|native|opencl|opencl_calls)\\.c$")
endif()
add_executable(ferry-test-conformance ${sources})
target_link_libraries(ferry-test-conformance
  PRIVATE ferry ferry_test_support ferry_opencl_headers PkgConfig::CRITERION PkgConfig::JANSSON
          ${CMAKE_DL_LIBS} m)

# It passes by compiling.
enable_language(CXX)
add_library(ferry_test_cplusplus OBJECT cplusplus.cpp)
target_include_directories(ferry_test_cplusplus PRIVATE "${PROJECT_SOURCE_DIR}/include")
target_compile_options(ferry_test_cplusplus PRIVATE -Wall -Wextra -pedantic -Werror)
set_target_properties(ferry_test_cplusplus PROPERTIES CXX_STANDARD 11 CXX_EXTENSIONS OFF)
add_dependencies(ferry-test-conformance ferry_test_cplusplus)

# These mix types on purpose. The C++ files need no library of their own, so the bundle takes none.
target_sources(ferry-test-conformance PRIVATE portable_cplusplus.cpp portable_idioms_cplusplus.cpp)
set_source_files_properties(portable_cplusplus.cpp portable_functions.c portable_idioms_cplusplus.cpp
                            portable_refusals.c
                            PROPERTIES COMPILE_OPTIONS "-w;-O0;-fno-exceptions")
set_source_files_properties(portable_bare_file.c
                            PROPERTIES COMPILE_OPTIONS "-funsigned-char;-fno-builtin")
set_target_properties(ferry-test-conformance PROPERTIES LINKER_LANGUAGE C CXX_STANDARD 14)

ferry_test_on_every_backend(ferry-test-conformance environment)

set(long "*huge/*|scaling/a_million*|segments/cost_follows*|checkpoint_fork/survives*")
string(APPEND long "|file_interleaved/on_threads*|file_extents/fifty*|batch/may_be_long")
add_test(NAME conformance COMMAND ferry-test-conformance --filter "!(${long})")
add_test(NAME conformance-long COMMAND ferry-test-conformance --filter "@(${long})")
set_tests_properties(conformance conformance-long
                     PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 1200)
set_tests_properties(conformance-long PROPERTIES LABELS long)

add_test(NAME conformance-threads
         COMMAND ferry-test-conformance --filter "@(file*|transfer|failure)/*")
set_tests_properties(conformance-threads
                     PROPERTIES ENVIRONMENT "${environment};FERRY_ENGINE=threads" TIMEOUT 1200 LABELS long)

if(FERRY_HAVE_CUDA)
  add_test(NAME conformance-peers
           COMMAND ferry-test-conformance --filter "@(transfer|copy|regions)/*")
  set_tests_properties(conformance-peers
                       PROPERTIES ENVIRONMENT "${environment};FERRY_DOUBLE_PEERS=0-1" TIMEOUT 1200
                                  LABELS long)
endif()
