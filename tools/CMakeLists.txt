# The ferry command. Each subcommand is a file here, with its parts in a directory of its name.
add_executable(ferry_command
  main.c command.c cpu_lists.c execute.c input.c json.c plan_options.c save.c selector.c short_text.c size.c
  opencl_probe.c svg.c table.c terminal.c
  accelerate.c
  bench.c bench/request.c bench/record.c bench/measure.c bench/saved.c bench/json_file.c
  bench/comparison.c bench/labels.c bench/text.c bench/matrix.c bench/changes.c bench/json.c
  bench/job.c bench/ranks.c bench/directory.c bench/median.c bench/suspects.c bench/report.c
  bench/csv.c bench/chart.c bench/bars.c bench/curves.c
  devices.c
  doctor.c doctor/backends.c doctor/findings.c doctor/gpus.c doctor/kernel.c
  topo.c plan.c topo/describe.c topo/files.c topo/json.c topo/lists.c topo/matrix.c topo/outline.c
  topo/places.c topo/plan_table.c topo/tree.c
  topo/picture.c topo/column.c topo/gpu_boxes.c topo/io_boxes.c topo/links.c topo/ranks.c
  run.c run/arguments.c run/exec_state.c run/nics.c run/openmp.c run/report.c run/variables.c
  copy.c copy/destination.c copy/hops.c copy/pipeline.c copy/source.c copy/temp_cleanup.c
  load.c load/checksum.c load/report.c)
set_target_properties(ferry_command PROPERTIES OUTPUT_NAME ferry)
target_include_directories(ferry_command PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(ferry_command
  PRIVATE ferry ferry_bench PkgConfig::JANSSON PkgConfig::ZLIB Threads::Threads m ${CMAKE_DL_LIBS})
if(TARGET ferry_preload)
  add_dependencies(ferry_command ferry_preload)
endif()

if(FERRY_INSTALL)
  install(TARGETS ferry_command)
  install(FILES completion.bash RENAME ferry
          DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
endif()
