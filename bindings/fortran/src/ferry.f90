! Ferry for Fortran: the one module that programs use. The C headers say what each call does, and
! docs/fortran.md how the two differ.
module ferry
    use ferry_batches
    use ferry_buffers
    use ferry_constants
    use ferry_copies
    use ferry_devices
    use ferry_errors, only: ferry_status_name
    use ferry_files
    use ferry_launches
    use ferry_layouts, only: ferry_view_bytes
    use ferry_leases
    use ferry_natives
    use ferry_pointers
    use ferry_programs
    use ferry_queues
    use ferry_ranks
    use ferry_recordings
    use ferry_routes
    use ferry_sharing
    use ferry_streams
    use ferry_structs, only: ferry_dims, ferry_native_call, ferry_numa_options, ferry_piece, &
                             ferry_tile, ferry_view

    use ferry_int8
    use ferry_int16
    use ferry_int32
    use ferry_int64
    use ferry_real32
    use ferry_real64
    use ferry_complex32
    use ferry_complex64
    implicit none
    private :: args_for_c, c_fill, conformed, copy_array, has_bounds, move_into, number_from
    private :: queue_options, set_bounds, slot_of, FERRY_VALUE_SCRATCH, FERRY_VALUE_VARIABLE
end module
