add_executable(ferry-heat block.c checkpoint.c device.c main.c options.c serial.c)
target_link_libraries(ferry-heat PRIVATE ferry MPI::MPI_C)
