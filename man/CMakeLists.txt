# The manual pages, in the build's man/ directory. Those of the library come from its headers.
set(directory "${CMAKE_CURRENT_BINARY_DIR}")
string(TIMESTAMP date "%Y-%m-%d" UTC) # SOURCE_DATE_EPOCH overrides it

file(GLOB headers CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/include/ferry/*.h")
list(FILTER headers EXCLUDE REGEX "/portable_(atomics|math)\\.h$") # no part of the API
add_custom_command(OUTPUT "${directory}/man7/ferry.7"
  COMMAND sh "${CMAKE_CURRENT_SOURCE_DIR}/generate" "${directory}" ${PROJECT_VERSION} ${date} ${headers}
  DEPENDS generate headers.awk roff.awk pages.awk ${headers}
  COMMENT "Writing the manual pages"
  VERBATIM)
add_custom_target(ferry_man ALL DEPENDS "${directory}/man7/ferry.7")
install(DIRECTORY "${directory}/man3" "${directory}/man7" TYPE MAN)

if(FERRY_COMMAND)
  configure_file(ferry.1.in man1/ferry.1 @ONLY)
  install(FILES "${directory}/man1/ferry.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
endif()
