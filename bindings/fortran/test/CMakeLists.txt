file(GLOB sources CONFIGURE_DEPENDS *.f90 *.F90 *.c)
add_executable(ferry-test-fortran ${sources})
set_target_properties(ferry-test-fortran PROPERTIES LINKER_LANGUAGE Fortran)
target_link_libraries(ferry-test-fortran PRIVATE ferry_fortran)
# The tests compare numbers that are exact.
target_compile_options(ferry-test-fortran
  PRIVATE "$<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-Wno-compare-reals>")

ferry_test_on_every_backend(ferry-test-fortran environment)

add_test(NAME fortran COMMAND ferry-test-fortran)
add_test(NAME fortran-example COMMAND ferry-fortran-example)
add_test(NAME fortran-stop COMMAND ferry-test-fortran --fail-without-stat)
set_tests_properties(fortran fortran-example fortran-stop
                     PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300)
set_tests_properties(fortran-stop PROPERTIES
  PASS_REGULAR_EXPRESSION "ferry: [^\n]*nonsense" FAIL_REGULAR_EXPRESSION "went on")
