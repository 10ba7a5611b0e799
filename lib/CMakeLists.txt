# What a launch's profile shows: gcc on x86 clears and copies small structs with `rep`, which is slow
# to start, and reaches the C library by a detour.
include(CheckCCompilerFlag)
foreach(flag -mstringop-strategy=libcall -fno-plt)
  string(MAKE_C_IDENTIFIER "FERRY_HAVE${flag}" accepted)
  check_c_compiler_flag(${flag} ${accepted})
  if(${accepted})
    add_compile_options(${flag})
  endif()
endforeach()
# The static library is made with objcopy, which needs machine code.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
add_compile_options(-fno-lto)
if(FERRY_COVERAGE)
  add_compile_options(--coverage -fprofile-update=single)
endif()

# Each part is a target of its own, so that a FERRY_WITH_* switch recompiles no other.
set(parts "")
macro(ferry_add_part name dependencies)
  add_library(ferry_${name}_objects OBJECT ${ARGN})
  set_target_properties(ferry_${name}_objects PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
  target_include_directories(ferry_${name}_objects PRIVATE . "${PROJECT_SOURCE_DIR}/include")
  target_link_libraries(ferry_${name}_objects PRIVATE ${dependencies})
  list(APPEND parts ferry_${name}_objects)
endmacro()

macro(ferry_add_backend name)
  file(GLOB sources CONFIGURE_DEPENDS backends/${name}/*.c)
  ferry_add_part(${name} ferry_${name}_headers ${sources})
  file(GLOB embedded backends/${name}/*.ptx backends/${name}/*.cuh backends/${name}/*.cl)
  set_source_files_properties(backends/${name}/backend.c backends/${name}/gather.c PROPERTIES
    OBJECT_DEPENDS "${embedded}" COMPILE_DEFINITIONS FERRY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
endmacro()

file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */*.c */*/*.c)
list(FILTER sources EXCLUDE REGEX "^backends/(cuda/|opencl/|list\\.c)|/(drm|ring)(_off)?\\.c$")
ferry_add_part(core "PkgConfig::FERRY_HWLOC;PkgConfig::FERRY_JANSSON" ${sources})
file(GLOB embedded runtime/program/*.inc)
set_source_files_properties(runtime/program/portable.c PROPERTIES
  OBJECT_DEPENDS "${embedded}" COMPILE_DEFINITIONS FERRY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

ferry_add_part(list "" backends/list.c)
target_compile_definitions(ferry_list_objects PRIVATE
  FERRY_HAVE_CUDA=$<BOOL:${FERRY_HAVE_CUDA}> FERRY_HAVE_OPENCL=$<BOOL:${FERRY_WITH_OPENCL}>)
if(FERRY_HAVE_CUDA)
  ferry_add_backend(cuda)
endif()
if(FERRY_WITH_OPENCL)
  ferry_add_backend(opencl)
endif()
if(FERRY_WITH_DRM)
  ferry_add_part(drm PkgConfig::FERRY_DRM topology/drm.c)
else()
  ferry_add_part(drm "" topology/drm_off.c)
endif()
if(FERRY_WITH_URING)
  ferry_add_part(ring PkgConfig::FERRY_URING transfer/engine/ring.c)
else()
  ferry_add_part(ring "" transfer/engine/ring_off.c)
endif()
list(TRANSFORM parts REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)

# Tests link this, to reach what the libraries hide.
add_library(ferry_objects INTERFACE)
set_target_properties(ferry_objects PROPERTIES INTERFACE_SOURCES "${objects}" FERRY_PARTS "${parts}")
target_include_directories(ferry_objects INTERFACE . "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(ferry_objects INTERFACE
  ${ferry_linked_targets} ${ferry_system_libraries} ferry_cuda_headers ferry_opencl_headers)

# Every release runs the programs of earlier ones, so the soname never changes.
add_library(ferry SHARED ${objects})
set_target_properties(ferry PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/ferry.map")
target_link_options(ferry PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/ferry.map")
target_link_libraries(ferry PRIVATE ${ferry_linked_targets} ${ferry_system_libraries})

# One object with its inner names made local, so that they cannot clash with a program's.
add_custom_command(OUTPUT ferry.o
  COMMAND ${CMAKE_LINKER} -r -o ferry.o ${objects}
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden ferry.o
  DEPENDS ${parts} ${objects}
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(ferry_static STATIC ferry.o)
set_target_properties(ferry_static PROPERTIES OUTPUT_NAME ferry EXPORT_NAME static LINKER_LANGUAGE C)
# ferry-config.cmake defines ferry::dependencies anew, for the machine that it is on.
target_link_libraries(ferry_static PRIVATE
  "$<BUILD_INTERFACE:${ferry_linked_targets}>" "$<INSTALL_INTERFACE:ferry::dependencies>"
  ${ferry_system_libraries})

foreach(library ferry ferry_static)
  target_include_directories(${library} INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
endforeach()
add_library(ferry::ferry ALIAS ferry)
add_library(ferry::static ALIAS ferry_static)
