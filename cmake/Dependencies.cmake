# Libraries that are linked, and the headers of the drivers that are loaded at run time.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc>=2.1)
pkg_check_modules(DRM REQUIRED IMPORTED_TARGET libdrm)
pkg_check_modules(URING REQUIRED IMPORTED_TARGET liburing>=2.1)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
if(FERRY_TESTS)
  pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)
endif()

find_path(FERRY_OPENCL_INCLUDE CL/cl.h REQUIRED)
add_library(ferry_opencl_headers INTERFACE)
target_include_directories(ferry_opencl_headers SYSTEM INTERFACE "${FERRY_OPENCL_INCLUDE}")
target_compile_definitions(ferry_opencl_headers INTERFACE CL_TARGET_OPENCL_VERSION=120)

# Defines FERRY_HAVE_CUDA as 1 or 0 for whatever links it.
add_library(ferry_cuda_headers INTERFACE)
if(FERRY_WITH_CUDA)
  find_path(FERRY_CUDA_INCLUDE cudaTypedefs.h
            HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda /opt/cuda
            PATH_SUFFIXES include)
endif()
if(FERRY_WITH_CUDA AND FERRY_CUDA_INCLUDE AND EXISTS "${FERRY_CUDA_INCLUDE}/nvrtc.h")
  set(FERRY_HAVE_CUDA 1)
  target_include_directories(ferry_cuda_headers SYSTEM INTERFACE "${FERRY_CUDA_INCLUDE}")
  message(STATUS "CUDA backend: built against ${FERRY_CUDA_INCLUDE}")
else()
  set(FERRY_HAVE_CUDA 0)
  message(NOTICE "CUDA backend: left out. It needs FERRY_WITH_CUDA=ON and the toolkit's headers "
                 "(cuda.h, nvrtc.h); set CUDA_HOME if they are installed.")
endif()
target_compile_definitions(ferry_cuda_headers INTERFACE FERRY_HAVE_CUDA=${FERRY_HAVE_CUDA})

# StarPU is a baseline of `ferry bench`. Defines FERRY_STARPU_LIBRARY, the name to load it by, if it
# is here. That is the versioned name, since the layout of its structs changes between releases.
add_library(ferry_starpu_headers INTERFACE)
pkg_check_modules(STARPU QUIET starpu-1.3)
if(STARPU_FOUND)
  list(GET STARPU_LINK_LIBRARIES 0 starpu_library)
  file(REAL_PATH "${starpu_library}" starpu_library)
  string(REGEX MATCH "libstarpu[^/]*\\.so\\.[0-9]+" FERRY_STARPU_LIBRARY "${starpu_library}")
endif()
if(FERRY_STARPU_LIBRARY)
  target_include_directories(ferry_starpu_headers SYSTEM INTERFACE ${STARPU_INCLUDE_DIRS})
  target_compile_definitions(ferry_starpu_headers INTERFACE
                             FERRY_STARPU_LIBRARY="${FERRY_STARPU_LIBRARY}")
endif()
