# One .deb with the libraries, the headers and the command: cpack --config build/CPackConfig.cmake

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_NAME ferry)
foreach(suffix "" _MAJOR _MINOR _PATCH)
  set(CPACK_PACKAGE_VERSION${suffix} ${PROJECT_VERSION${suffix}})
endforeach()
set(CPACK_PACKAGE_CONTACT "The Ferry project" CACHE STRING "The maintainer that the .deb names")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "library and command that get data to and between CPUs and GPUs")
set(CPACK_PACKAGE_DESCRIPTION "Ferry finds each GPU's NUMA node, keeps buffers coherent across host, CUDA and
OpenCL devices, and moves files and ordinary memory through pinned slots. It
loads GPU drivers at run time, and works without any.

This package has the libraries, their headers and the command.")
set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PRE_BUILD_SCRIPTS "${CMAKE_CURRENT_LIST_DIR}/FollowPolicy.cmake")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# pkg-config wants the files of the private requirements even for --cflags.
list(JOIN ferry_linked_packages ", " packages)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6-dev | libc-dev, pkgconf | pkg-config, ${packages}")
# `pkg-config --static` names libudev for hwloc, whose package does not bring it.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libhwloc-plugins, libudev-dev, ocl-icd-libopencl1, pci.ids")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, opencl-icd")

set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA "${CMAKE_CURRENT_LIST_DIR}/triggers")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

include(CPack)
