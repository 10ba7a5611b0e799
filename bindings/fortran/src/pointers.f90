! Plain memory by its address, whatever its elements. typed.inc has the same calls on arrays.
module ferry_pointers
    use, intrinsic :: iso_c_binding
    use ferry_conversions
    use ferry_devices, only: ferry_context, ferry_device
    use ferry_errors
    use ferry_queues, only: ferry_queue
    use ferry_sections, only: conform
    use ferry_structs
    implicit none
    private
    public :: ferry_host_alloc, ferry_device_alloc, ferry_free, ferry_free_after, ferry_host_pin
    public :: ferry_host_unpin, ferry_memcpy, ferry_pointer_query
    public :: ferry_plain, ferry_plain_rows, ferry_plain_box

    ! `selector` names the hardware that holds the memory, or that it is pinned or managed for.
    type, public :: ferry_pointer_info
        integer :: kind = 0
        character(:), allocatable :: selector
        logical :: from_ferry = .false.
        type(c_ptr) :: base = c_null_ptr
        integer(c_size_t) :: bytes = 0
    end type

    interface ferry_host_alloc
        module procedure allocate_on_host
    end interface
    interface ferry_device_alloc
        module procedure allocate_on_device
    end interface
    interface ferry_free
        module procedure free_address
    end interface
    interface ferry_free_after
        module procedure free_address_after
    end interface
    interface ferry_host_pin
        module procedure pin_bytes
    end interface
    interface ferry_host_unpin
        module procedure unpin_bytes
    end interface
    interface ferry_memcpy
        module procedure copy_bytes, copy_views
    end interface
    interface ferry_plain
        module procedure view_bytes
    end interface

    interface
        integer(c_int) function c_host_alloc(device, bytes, options, address) &
            bind(c, name="ferry_host_alloc")
            import
            type(c_ptr), value :: device
            integer(c_size_t), value :: bytes
            type(c_host_options), intent(in) :: options
            type(c_ptr), intent(inout) :: address
        end function
        integer(c_int) function c_device_alloc(device, bytes, address) &
            bind(c, name="ferry_device_alloc")
            import
            type(c_ptr), value :: device
            integer(c_size_t), value :: bytes
            type(c_ptr), intent(inout) :: address
        end function
        integer(c_int) function c_free(address) bind(c, name="ferry_free")
            import
            type(c_ptr), value :: address
        end function
        integer(c_int) function c_free_after(queue, address) bind(c, name="ferry_free_after")
            import
            type(c_ptr), value :: queue, address
        end function
        integer(c_int) function c_host_pin(device, address, bytes) bind(c, name="ferry_host_pin")
            import
            type(c_ptr), value :: device, address
            integer(c_size_t), value :: bytes
        end function
        integer(c_int) function c_host_unpin(device, address) bind(c, name="ferry_host_unpin")
            import
            type(c_ptr), value :: device, address
        end function
        integer(c_int) function c_memcpy(queue, to, from, bytes) bind(c, name="ferry_memcpy")
            import
            type(c_ptr), value :: queue, to, from
            integer(c_size_t), value :: bytes
        end function
        integer(c_int) function c_memcpy_3d(queue, to, from) bind(c, name="ferry_memcpy_3d")
            import
            type(c_ptr), value :: queue
            type(ferry_view), value :: to, from
        end function
        integer(c_int) function c_pointer_query(context, address, info) &
            bind(c, name="ferry_pointer_query")
            import
            type(c_ptr), value :: context, address
            type(c_pointer_info), intent(inout) :: info
        end function
    end interface

contains

    subroutine allocate_on_host(device, bytes, address, zeroed, stat, errmsg, numa)
        type(ferry_device), intent(in) :: device
        integer(c_size_t), intent(in) :: bytes
        type(c_ptr), intent(out) :: address
        logical, intent(in), optional :: zeroed
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(ferry_numa_options), intent(in), optional :: numa
        type(c_host_options) :: options
        type(c_numa_options), target :: nodes
        options%size = c_sizeof(options)
        if (present(zeroed)) options%zeroed = zeroed
        if (present(numa)) then
            nodes = c_numa_options(c_sizeof(nodes), numa%policy, numa%node, numa%strict)
            options%numa = c_loc(nodes)
        end if
        address = c_null_ptr
        call report(c_host_alloc(device%handle, bytes, options, address), stat, errmsg)
    end subroutine

    subroutine allocate_on_device(device, bytes, address, stat, errmsg)
        type(ferry_device), intent(in) :: device
        integer(c_size_t), intent(in) :: bytes
        type(c_ptr), intent(out) :: address
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        address = c_null_ptr
        call report(c_device_alloc(device%handle, bytes, address), stat, errmsg)
    end subroutine

    subroutine free_address(address, stat, errmsg)
        type(c_ptr), intent(inout) :: address
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_free(address), stat, errmsg)
        if (succeeded(stat)) address = c_null_ptr
    end subroutine

    subroutine free_address_after(queue, address, stat, errmsg)
        type(ferry_queue), intent(in) :: queue
        type(c_ptr), intent(inout) :: address
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_free_after(queue%handle, address), stat, errmsg)
        if (succeeded(stat)) address = c_null_ptr
    end subroutine

    subroutine pin_bytes(device, address, bytes, stat, errmsg)
        type(ferry_device), intent(in) :: device
        type(c_ptr), intent(in) :: address
        integer(c_size_t), intent(in) :: bytes
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_host_pin(device%handle, address, bytes), stat, errmsg)
    end subroutine

    subroutine unpin_bytes(device, address, stat, errmsg)
        type(ferry_device), intent(in) :: device
        type(c_ptr), intent(in) :: address
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_host_unpin(device%handle, address), stat, errmsg)
    end subroutine

    subroutine copy_bytes(queue, to, from, bytes, stat, errmsg)
        type(ferry_queue), intent(in) :: queue
        type(c_ptr), intent(in) :: to, from
        integer(c_size_t), intent(in) :: bytes
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_memcpy(queue%handle, to, from, bytes), stat, errmsg)
    end subroutine

    subroutine copy_views(queue, to, from, stat, errmsg)
        type(ferry_queue), intent(in) :: queue
        type(ferry_view), intent(in) :: to, from
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(ferry_piece) :: piece
        piece = ferry_piece(to, from)
        call conform(piece%to, piece%from)
        call report(c_memcpy_3d(queue%handle, piece%to, piece%from), stat, errmsg)
    end subroutine

    subroutine ferry_pointer_query(context, address, info, stat, errmsg)
        type(ferry_context), intent(in) :: context
        type(c_ptr), intent(in) :: address
        type(ferry_pointer_info), intent(out) :: info
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_pointer_info) :: found
        type(c_hardware), pointer :: hardware
        found%size = c_sizeof(found)
        call report(c_pointer_query(context%handle, address, found), stat, errmsg)
        if (.not. succeeded(stat)) return
        info%kind = found%kind
        info%from_ferry = found%from_ferry
        info%base = found%base
        info%bytes = found%bytes
        info%selector = ""
        if (.not. c_associated(found%hardware)) return
        call c_f_pointer(found%hardware, hardware)
        call from_c(hardware%selector, info%selector)
    end subroutine

    pure type(ferry_view) function view_bytes(address, bytes) result(view)
        type(c_ptr), intent(in) :: address
        integer(c_size_t), intent(in) :: bytes
        view = ferry_view(width=bytes, height=1, depth=1, plain=address)
    end function

    pure type(ferry_view) function ferry_plain_rows(address, width, height, row_pitch) result(view)
        type(c_ptr), intent(in) :: address
        integer(c_size_t), intent(in) :: width, height, row_pitch
        view = ferry_view(c_null_ptr, 0, width, height, 1, row_pitch, 0, address)
    end function

    pure type(ferry_view) function ferry_plain_box(address, width, height, depth, row_pitch, &
                                                   slice_pitch) result(view)
        type(c_ptr), intent(in) :: address
        integer(c_size_t), intent(in) :: width, height, depth, row_pitch, slice_pitch
        view = ferry_view(c_null_ptr, 0, width, height, depth, row_pitch, slice_pitch, address)
    end function
end module
