# Test doubles of the CUDA driver, NVRTC and nvJitLink; double.h says how to use them. They never ship.
set(directory "${PROJECT_BINARY_DIR}/double")
if(NOT FERRY_HAVE_CUDA)
  # Tests take an earlier build's doubles, or the mocks made of them, for a sign of the backend.
  file(GLOB mock_drivers LIST_DIRECTORIES true "${PROJECT_BINARY_DIR}/mock_drivers/*/libcuda.so*")
  file(REMOVE_RECURSE "${directory}" ${mock_drivers})
  return()
endif()

function(add_double target name version)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} SOVERSION ${version} LIBRARY_OUTPUT_DIRECTORY "${directory}"
    LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
  target_link_libraries(${target} PRIVATE ferry_cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
  # Like the real driver, its state and its threads outlive a dlclose, and its own calls cannot
  # be intercepted.
  target_link_options(${target} PRIVATE
    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" "LINKER:-z,nodelete"
    "LINKER:-Bsymbolic-functions")
endfunction()

add_double(ferry_double_cuda cuda 1
  capture.c context.c control.c copy.c copy_variants.c entry.c errors.c event.c fill.c gpu.c graph.c
  launch.c link.c look_up.c managed.c mapping.c mark.c memory.c module.c peer.c profiler.c resource.c shadow.c stream.c
  ptx/forms.c ptx/parse.c ptx/run.c ptx/scanner.c ptx/scope.c ptx/statement.c)
target_link_libraries(ferry_double_cuda PRIVATE m)
# LeakSanitizer can misread the bounds of thread-local storage that is allocated on demand.
target_compile_options(ferry_double_cuda PRIVATE -ftls-model=initial-exec)

# Kernels are cached under a hash of their source and of all else that shapes the result.
find_program(FERRY_DOUBLE_CXX NAMES c++ g++ clang++)
if(FERRY_DOUBLE_CXX)
  set(host_cxx "${FERRY_DOUBLE_CXX}")
else()
  set(host_cxx c++)
  message(WARNING "Tests that run kernels on the CUDA double need a C++ compiler, such as g++.")
endif()
configure_file(image.h "${directory}/kernels/image.h" COPYONLY)
configure_file(nvrtc/prelude.cuh "${directory}/kernels/prelude.cuh" COPYONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS nvrtc/compiler.c nvrtc/exports.c)
set(toolchain_hash "${host_cxx}")
foreach(input image.h nvrtc/prelude.cuh nvrtc/compiler.c nvrtc/exports.c)
  file(READ "${input}" text)
  string(SHA1 toolchain_hash "${toolchain_hash}${text}")
endforeach()

# NVRTC compiles with it, and the driver links.
add_library(ferry_double_toolchain OBJECT nvrtc/compiler.c nvrtc/cubin.c nvrtc/exports.c nvrtc/text.c)
set_target_properties(ferry_double_toolchain PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_definitions(ferry_double_toolchain PRIVATE
  HOST_CXX="${host_cxx}" KERNEL_DIRECTORY="${directory}/kernels" TOOLCHAIN_HASH="${toolchain_hash}")
target_link_libraries(ferry_double_cuda PRIVATE ferry_double_toolchain)

add_double(ferry_double_nvrtc nvrtc 13 nvrtc/nvrtc.c)
add_double(ferry_double_nvrtc_12 nvrtc 12 nvrtc/nvrtc.c)
# Its file is named in full, since the plain libnvrtc.so belongs to the newer one.
set_target_properties(ferry_double_nvrtc_12 PROPERTIES SUFFIX .so.12)
set_property(TARGET ferry_double_nvrtc_12 PROPERTY SOVERSION)
target_compile_definitions(ferry_double_nvrtc_12 PRIVATE NVRTC_12)
add_double(ferry_double_jit_link nvJitLink 13 nvrtc/jit_link.c)
foreach(tool nvrtc nvrtc_12 jit_link)
  target_link_libraries(ferry_double_${tool} PRIVATE ferry_double_toolchain)
endforeach()

add_double(ferry_double_cublas cublas-double 13 cublas.c)
target_link_libraries(ferry_double_cublas PRIVATE ferry_double_cuda)

add_library(ferry_cuda_client STATIC client.c)
target_link_libraries(ferry_cuda_client PUBLIC ferry_cuda_headers ${CMAKE_DL_LIBS})

# A plain program rather than Criterion's, under which ThreadSanitizer does not start.
add_executable(ferry-test-double
  self_test/contexts.c self_test/control.c self_test/gather.c self_test/kernels.c self_test/main.c
  self_test/managed.c self_test/memory.c self_test/peers.c self_test/ptx.c self_test/streams.c)
target_compile_definitions(ferry-test-double PRIVATE
  GATHER_PTX="${PROJECT_SOURCE_DIR}/lib/backends/cuda/gather.ptx")
target_link_libraries(ferry-test-double PRIVATE ferry_cuda_client ferry_double_nvrtc)
add_dependencies(ferry-test-double ferry_double_cuda)
add_test(NAME double COMMAND ferry-test-double)
set_tests_properties(double PROPERTIES ENVIRONMENT "LD_LIBRARY_PATH=${directory}" TIMEOUT 120)
