# Only the headers are needed here. The libraries are loaded at run time, so that the program starts
# on a machine that lacks some of them.
add_executable(ferry-gemm cblas.c clblast.c cublas.c load.c main.c)
target_link_libraries(ferry-gemm PRIVATE ferry ferry_cuda_headers ferry_opencl_headers ${CMAKE_DL_LIBS})

function(gemm_library name header package)
  find_path(FERRY_${name}_INCLUDE ${header} ${ARGN})
  if(FERRY_${name}_INCLUDE)
    target_include_directories(ferry-gemm SYSTEM PRIVATE "${FERRY_${name}_INCLUDE}")
    target_compile_definitions(ferry-gemm PRIVATE HAVE_${name})
  else()
    message(STATUS "examples/gemm: built without ${header}. It comes with ${package}.")
  endif()
endfunction()

gemm_library(CBLAS cblas.h "Debian's libopenblas-dev" PATH_SUFFIXES openblas)
if(FERRY_WITH_OPENCL)
  gemm_library(CLBLAST clblast_c.h "Debian's libclblast-dev")
endif()
if(FERRY_HAVE_CUDA)
  gemm_library(CUBLAS cublas_v2.h "the CUDA toolkit" HINTS "${FERRY_CUDA_INCLUDE}")
endif()
