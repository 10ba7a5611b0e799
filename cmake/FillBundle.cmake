# A script: fills BUNDLE with PROGRAMS and MODULES, the libraries they need, those in LOADED,
# SCRIPTS, the preloaded library's CLIENT, and RUNNER.
cmake_minimum_required(VERSION 3.21)

# The C and C++ runtimes stay the node's own, since its drivers need those. So does MPI, which
# must match the node's mpirun, and cuDNN, which loads the rest of itself by name.
file(GET_RUNTIME_DEPENDENCIES
  EXECUTABLES ${PROGRAMS}
  MODULES ${MODULES}
  RESOLVED_DEPENDENCIES_VAR libraries
  PRE_EXCLUDE_REGEXES "^ld-linux" "^libOpenCL" "^lib(cuda|cudnn)\\.so" "^lib(mpi|open-pal|open-rte)"
                      "^lib(c|m|dl|rt|pthread|resolv|anl|gcc_s|stdc\\+\\+)\\.so")

file(REMOVE_RECURSE "${BUNDLE}")
file(COPY ${PROGRAMS} ${SCRIPTS} DESTINATION "${BUNDLE}/bin")
file(COPY ${CLIENT} DESTINATION "${BUNDLE}/lib/ferry")
foreach(library IN LISTS libraries LOADED MODULES)
  get_filename_component(name "${library}" NAME)
  configure_file("${library}" "${BUNDLE}/lib/${name}" COPYONLY)
endforeach()
configure_file("${RUNNER}" "${BUNDLE}/run-tests" COPYONLY)
