# The manual's snippets are built as a user builds them, which a sanitized library does not allow.
if(FERRY_SANITIZE OR FERRY_COVERAGE)
  return()
endif()

set(environment "CC=${CMAKE_C_COMPILER}" "CMAKE_COMMAND=${CMAKE_COMMAND}")
if(FERRY_HAVE_CUDA)
  list(APPEND environment "FERRY_TEST_REQUIRE=cuda")
endif()
add_test(NAME manual COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/run" "${PROJECT_BINARY_DIR}")
set_tests_properties(manual PROPERTIES ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 TIMEOUT 600)
