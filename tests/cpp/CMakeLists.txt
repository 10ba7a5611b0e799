enable_language(CXX)
set(warnings -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wsign-conversion -Wno-psabi)

add_executable(ferry-test-cpp test.cpp)
target_link_libraries(ferry-test-cpp PRIVATE ferry)
# Optimizing it would take longer than running it.
target_compile_options(ferry-test-cpp PRIVATE ${warnings} -O0 $<$<BOOL:${FERRY_WERROR}>:-Werror>)
set_target_properties(ferry-test-cpp PROPERTIES CXX_STANDARD 17 CXX_EXTENSIONS OFF)

ferry_test_on_every_backend(ferry-test-cpp environment)
add_test(NAME cpp COMMAND ferry-test-cpp)
set_tests_properties(cpp PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300)

if(NOT FERRY_SANITIZE)
  add_test(NAME cpp-refusals COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/refusals" "${CMAKE_CXX_COMPILER}")
endif()
