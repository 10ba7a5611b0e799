file(GLOB sources CONFIGURE_DEPENDS */*.c */*/*.c)
if(NOT FERRY_HAVE_CUDA)
  list(FILTER sources EXCLUDE REGEX "/backends/cuda/[^/]*$")
endif()

set(system_libraries PkgConfig::HWLOC PkgConfig::DRM PkgConfig::URING PkgConfig::JANSSON Threads::Threads ${CMAKE_DL_LIBS} m)

# The unit tests link this too, to reach what the libraries hide.
add_library(ferry_objects OBJECT ${sources})
set_target_properties(ferry_objects PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(ferry_objects PUBLIC . "${PROJECT_SOURCE_DIR}/include")
target_compile_definitions(ferry_objects PRIVATE FERRY_VERSION="${PROJECT_VERSION}" FERRY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# What a launch's profile shows: gcc on x86 clears and copies small structs with `rep`, which is slow
# to start, and reaches the C library by a detour.
include(CheckCCompilerFlag)
foreach(flag -mstringop-strategy=libcall -fno-plt)
  string(MAKE_C_IDENTIFIER "FERRY_HAVE${flag}" accepted)
  check_c_compiler_flag(${flag} ${accepted})
  if(${accepted})
    target_compile_options(ferry_objects PRIVATE ${flag})
  endif()
endforeach()
if(FERRY_COVERAGE)
  target_compile_options(ferry_objects PRIVATE --coverage -fprofile-update=single)
endif()
file(GLOB embedded backends/*/*.ptx backends/*/*.cuh backends/*/*.cl)
file(GLOB embedders backends/*/gather.c backends/*/backend.c)
set_property(SOURCE ${embedders} PROPERTY OBJECT_DEPENDS ${embedded})
target_link_libraries(ferry_objects PUBLIC ${system_libraries} ferry_cuda_headers ferry_opencl_headers)

add_library(ferry SHARED $<TARGET_OBJECTS:ferry_objects>)
set_target_properties(ferry PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/ferry.map")
target_link_options(ferry PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/ferry.map")

# One object with its inner names made local, so that they cannot clash with a program's.
add_custom_command(OUTPUT ferry.o
  COMMAND ${CMAKE_LINKER} -r -o ferry.o $<TARGET_OBJECTS:ferry_objects>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden ferry.o
  DEPENDS ferry_objects $<TARGET_OBJECTS:ferry_objects>
  COMMAND_EXPAND_LISTS)
add_library(ferry_static STATIC ferry.o)
set_target_properties(ferry_static PROPERTIES OUTPUT_NAME ferry LINKER_LANGUAGE C)

foreach(library ferry ferry_static)
  target_include_directories(${library} INTERFACE "${PROJECT_SOURCE_DIR}/include")
  target_link_libraries(${library} PRIVATE ${system_libraries})
endforeach()
