cmake_minimum_required(VERSION 3.20)
project(ferry VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Gets data to and between CPUs and GPUs")

option(FERRY_WITH_CUDA "Build the CUDA backend if the toolkit's headers are found" ON)
option(FERRY_TESTS "Build the tests" ON)
option(FERRY_WERROR "Treat compiler warnings as errors" OFF)
option(FERRY_COVERAGE "Count the lines of the library that run, for gcov" OFF)
set(FERRY_SANITIZE "" CACHE STRING "Sanitizers to build with, as in address,undefined")

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(lib)
if(SKBUILD) # a wheel holds the library and the binding alone
  add_subdirectory(bindings/python)
  return()
endif()
add_subdirectory(bench)
add_subdirectory(tools)
add_subdirectory(examples)
if(FERRY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
add_subdirectory(bindings/fortran)
include(cmake/Bundle.cmake)
