# The libraries, their headers, and the packages for CMake and pkg-config. The tree can be moved.
include(CMakePackageConfigHelpers)

set(package_directory "${CMAKE_INSTALL_LIBDIR}/cmake/ferry")
set(module_directory "${CMAKE_INSTALL_LIBDIR}/ferry/fortran") # modules suit only their compiler
set(generated "${PROJECT_BINARY_DIR}/package")

# Each is exported apart, so that a program needs only what its own library does.
function(ferry_install_library target component headers)
  install(TARGETS ${target} EXPORT ferry-${component} INCLUDES DESTINATION "${headers}")
  install(EXPORT ferry-${component} NAMESPACE ferry:: DESTINATION "${package_directory}")
endfunction()

function(ferry_install_pkg_config name)
  file(RELATIVE_PATH to_headers "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
  list(JOIN ferry_linked_modules ", " modules)
  string(REPLACE ">=" " >= " modules "${modules}")
  list(JOIN ferry_system_libraries " -l" libraries)
  configure_file(cmake/${name}.pc.in "${generated}/${name}.pc" @ONLY)
  install(FILES "${generated}/${name}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endfunction()

install(DIRECTORY include/ferry TYPE INCLUDE FILES_MATCHING PATTERN "*.h" PATTERN "*.hpp")
ferry_install_library(ferry shared "${CMAKE_INSTALL_INCLUDEDIR}")
ferry_install_library(ferry_static static "${CMAKE_INSTALL_INCLUDEDIR}")
ferry_install_pkg_config(ferry)
set_target_properties(ferry PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON) # for an hwloc in a module

if(TARGET ferry_fortran)
  install(DIRECTORY "${PROJECT_BINARY_DIR}/fortran/" DESTINATION "${module_directory}"
          FILES_MATCHING PATTERN "*.mod")
  ferry_install_library(ferry_fortran fortran "${module_directory}")
  ferry_install_pkg_config(ferry-fortran)
endif()

if(TARGET ferry_command)
  file(RELATIVE_PATH to_library "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
  set_property(TARGET ferry_command APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${to_library}")
  set_target_properties(ferry_command PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()

# Builds what is installed, and no tests or examples.
add_custom_target(ferry_installed)
foreach(target ferry ferry_static ferry_fortran ferry_command ferry_preload ferry_man)
  if(TARGET ${target})
    add_dependencies(ferry_installed ${target})
  endif()
endforeach()

configure_file(cmake/ferry-config.cmake.in "${generated}/ferry-config.cmake" @ONLY)
write_basic_package_version_file("${generated}/ferry-config-version.cmake"
                                 VERSION ${PROJECT_VERSION} COMPATIBILITY AnyNewerVersion)
install(FILES "${generated}/ferry-config.cmake" "${generated}/ferry-config-version.cmake"
        DESTINATION "${package_directory}")
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DATAROOTDIR}/doc/ferry")
