! Ferry for Fortran: the one module that programs use. The C headers say what each call does, and
! docs/fortran.md how the two differ.
module ferry
    use ferry_buffers, only: ferry_buffer, ferry_buffer_create, ferry_buffer_detach, &
                             ferry_buffer_size, ferry_whole, ferry_slice, ferry_rows, ferry_box, &
                             ferry_subview, ferry_view_bytes, ferry_release
    use ferry_constants
    use ferry_copies, only: ferry_copy, ferry_prefetch, ferry_discard
    use ferry_devices
    use ferry_errors, only: ferry_status_name
    use ferry_files
    use ferry_launches
    use ferry_leases
    use ferry_programs
    use ferry_queues
    use ferry_ranks
    use ferry_structs, only: ferry_dims, ferry_tile, ferry_view

    use ferry_int8
    use ferry_int16
    use ferry_int32
    use ferry_int64
    use ferry_real32
    use ferry_real64
    use ferry_complex32
    use ferry_complex64
    implicit none
    private :: number_from, slot_of, FERRY_VALUE_SCRATCH
end module
