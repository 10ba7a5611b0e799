add_executable(ferry-test-command
  files.c process.c output.c
  test_bench.c test_bench_output.c test_bench_ranks.c
  test_copy.c test_copy_failures.c test_copy_paths.c test_devices.c test_examples.c
  test_gemm.c test_heat.c test_load.c
  shell.c simulation.c test_doctor.c test_run.c test_run_binding.c test_run_variables.c
  test_run_jobs.c
  machine_file.c test_plan.c test_topo.c test_topo_files.c
  confinement.c findings.c test_early_exit.c test_drivers.c test_odd_input.c
  test_gpu_links.c test_hwloc.c test_nics.c test_sysfs.c test_usage.c
  frozen_interface.c test_compatibility.c)
# Embedded, since the tests also run where there is no source tree.
set(interface "${PROJECT_SOURCE_DIR}/abi/command.txt")
set_source_files_properties(frozen_interface.c PROPERTIES
  COMPILE_DEFINITIONS "INTERFACE_PATH=\"${interface}\"" OBJECT_DEPENDS "${interface}")
target_link_libraries(ferry-test-command PRIVATE PkgConfig::CRITERION PkgConfig::JANSSON)
add_executable(ferry-early-exit early_exit.c)
target_link_libraries(ferry-early-exit PRIVATE ferry Threads::Threads)
add_subdirectory(mock_drivers)
add_dependencies(ferry-test-command ferry-early-exit)
add_dependencies(ferry-test-command ferry_command ferry-pipeline ferry-halo ferry-loader ferry-gemm
                 ferry-solver)
foreach(optional ferry-cuda-drop-in ferry-cuda-buffers ferry-cuda-array ferry-cudnn ferry-heat ferry-ring
                 ferry_double_cuda ferry_double_cublas ferry_double_nvrtc)
  if(TARGET ${optional})
    add_dependencies(ferry-test-command ${optional})
  endif()
endforeach()
if(FERRY_SANITIZE)
  target_compile_definitions(ferry-test-command PRIVATE SANITIZED)
endif()

set(long "bench/runs_on_every_device*|bench/*_its_window|bench_ranks/*stuck*|copy/memory_*")
string(APPEND long "|bench/quick_runs_every*|bench/the_test_double*|heat/*|early_exit/exit_waits*")
add_test(NAME command COMMAND ferry-test-command --filter "!(${long})")
add_test(NAME command-long COMMAND ferry-test-command --filter "@(${long})")
set_tests_properties(command command-long
                     PROPERTIES ENVIRONMENT "POCL_DEVICES=pthread pthread" TIMEOUT 900)
set_tests_properties(command-long PROPERTIES LABELS long)

add_test(NAME completion COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/completion" "${PROJECT_BINARY_DIR}")
if(FERRY_INSTALL)
  add_test(NAME man-pages COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/man-pages" "${PROJECT_BINARY_DIR}")
  set_tests_properties(man-pages PROPERTIES SKIP_RETURN_CODE 77)
endif()
