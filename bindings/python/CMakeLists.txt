# What the wheel holds besides the Python files. pyproject.toml drives this.
set(FERRY_PYTHON_LIBRARY "" CACHE FILEPATH
    "The libferry.so of a build tree, from which the wheel then takes the command too")
set(FERRY_PYTHON_LICENSES "" CACHE PATH "The licenses of other libraries that go in the wheel")

find_package(Python 3.9 REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB_RECURSE inputs CONFIGURE_DEPENDS ferry/*.py "${PROJECT_SOURCE_DIR}/include/ferry/*.h")
add_custom_command(OUTPUT tables.c
  COMMAND Python::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/extension/generate.py"
          "${PROJECT_SOURCE_DIR}/include/ferry" "${CMAKE_CURRENT_SOURCE_DIR}/ferry" tables.c
  DEPENDS extension/generate.py ${inputs} VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS extension/*.c)
add_library(ferry_python MODULE ${sources} tables.c)
set_target_properties(ferry_python PROPERTIES
  PREFIX "" OUTPUT_NAME _extension SUFFIX .abi3.so C_VISIBILITY_PRESET hidden
  INSTALL_RPATH "$ORIGIN/lib")
target_include_directories(ferry_python PRIVATE
  extension "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/lib")
target_compile_definitions(ferry_python PRIVATE FERRY_HAVE_CUDA=$<BOOL:${FERRY_HAVE_CUDA}>)
target_link_libraries(ferry_python PRIVATE Python::Module ferry_cuda_headers pthread ${CMAKE_DL_LIBS})
# A library that comes earlier in LD_LIBRARY_PATH may be of another release.
target_link_options(ferry_python PRIVATE "LINKER:--disable-new-dtags")
install(TARGETS ferry_python DESTINATION ferry COMPONENT python)

add_custom_target(ferry_wheel DEPENDS ferry_python)

# The package is laid out as a prefix. A wheel cannot hold symbolic links, so each file has one name.
function(ferry_add_to_wheel target path_in_build_tree)
  cmake_path(GET path_in_build_tree PARENT_PATH directory)
  if(FERRY_PYTHON_LIBRARY)
    cmake_path(GET FERRY_PYTHON_LIBRARY PARENT_PATH libraries)
    install(PROGRAMS "${libraries}/../${path_in_build_tree}"
            DESTINATION ferry/${directory} COMPONENT python OPTIONAL)
  elseif(TARGET ${target})
    add_dependencies(ferry_wheel ${target})
    install(TARGETS ${target} DESTINATION ferry/${directory} COMPONENT python)
  endif()
endfunction()

ferry_add_to_wheel(ferry_command bin/ferry)
ferry_add_to_wheel(ferry_preload lib/libferry-preload.so)
ferry_add_to_wheel(ferry_preload_client lib/ferry/preload-client.so)
if(TARGET ferry_command)
  set_target_properties(ferry_command PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
  target_link_options(ferry_command PRIVATE "LINKER:--disable-new-dtags")
  install(PROGRAMS command DESTINATION "${SKBUILD_SCRIPTS_DIR}" RENAME ferry COMPONENT python)
endif()

if(FERRY_PYTHON_LIBRARY)
  file(REAL_PATH "${FERRY_PYTHON_LIBRARY}" library)
  target_link_libraries(ferry_python PRIVATE "${library}")
else()
  target_link_libraries(ferry_python PRIVATE ferry)
  set(library "$<TARGET_FILE:ferry>")
endif()
install(PROGRAMS "${library}" DESTINATION ferry/lib RENAME libferry.so.0 COMPONENT python)

if(FERRY_PYTHON_LICENSES)
  install(DIRECTORY "${FERRY_PYTHON_LICENSES}/" DESTINATION "${SKBUILD_METADATA_DIR}/licenses"
          COMPONENT python)
endif()
