# Reads the version from the header. Given to project(), it would also become the version of a
# parent project that has none.
set(header "${PROJECT_SOURCE_DIR}/include/ferry/version.h")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${header}")
foreach(part MAJOR MINOR PATCH)
  file(STRINGS "${header}" line REGEX "^#define FERRY_VERSION_${part} [0-9]+$")
  string(REGEX MATCH "[0-9]+$" PROJECT_VERSION_${part} "${line}")
endforeach()
set(PROJECT_VERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}.${PROJECT_VERSION_PATCH})
