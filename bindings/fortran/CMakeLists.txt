include(CheckLanguage)
check_language(Fortran)
if(NOT CMAKE_Fortran_COMPILER)
  message(STATUS "Fortran binding: left out. It needs a Fortran 2018 compiler on PATH or in FC.")
  unset(CMAKE_Fortran_COMPILER CACHE) # so that one which is installed later is found
  return()
endif()
enable_language(Fortran)

if(CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
  # Without -frecursive, gfortran makes large local arrays static, and threads would share them.
  add_compile_options("$<$<COMPILE_LANGUAGE:Fortran>:-std=f2018;-Wall;-Wextra;-frecursive>")
  if(FERRY_WERROR)
    add_compile_options("$<$<COMPILE_LANGUAGE:Fortran>:-Werror>")
  endif()
  # In SELECT RANK it multiplies the bounds of a pointer that has none yet, and drops the result.
  set_source_files_properties(src/typed.F90
                              PROPERTIES COMPILE_OPTIONS -fno-sanitize=signed-integer-overflow)
endif()

file(GLOB sources CONFIGURE_DEPENDS src/*.f90 src/*.F90)
add_library(ferry_fortran STATIC ${sources})
set_target_properties(ferry_fortran PROPERTIES
  EXPORT_NAME fortran POSITION_INDEPENDENT_CODE ON
  Fortran_MODULE_DIRECTORY "${PROJECT_BINARY_DIR}/fortran")
target_include_directories(ferry_fortran PUBLIC "$<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/fortran>")
target_link_libraries(ferry_fortran PUBLIC ferry)
add_library(ferry::fortran ALIAS ferry_fortran)

if(FERRY_EXAMPLES)
  add_executable(ferry-fortran-example example.f90)
  target_link_libraries(ferry-fortran-example PRIVATE ferry_fortran)
endif()
if(FERRY_TESTS)
  add_subdirectory(test)
endif()
