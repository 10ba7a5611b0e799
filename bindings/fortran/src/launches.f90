! Grids, kernel arguments and launches.
module ferry_launches
    use, intrinsic :: iso_c_binding
    use ferry_constants
    use ferry_errors
    use ferry_programs, only: ferry_kernel
    use ferry_queues, only: ferry_event, ferry_queue, slot_of
    use ferry_structs, only: c_arg, ferry_dims, ferry_view
    implicit none
    private
    public :: ferry_grid, ferry_in, ferry_out, ferry_inout, ferry_part, ferry_scratch, ferry_value
    public :: ferry_variable, ferry_launch, number_from, args_for_c

    ! It holds a number itself, so that an expression can be an argument. C has room for only 8
    ! bytes, too few for a double complex.
    type, public :: ferry_arg
        private
        type(c_arg) :: c
        logical :: is_number = .false.
        integer(c_int64_t) :: number(2) = 0
    end type

    interface ferry_grid
        module procedure grid_of_int32, grid_of_int64
    end interface

    interface ferry_value
        module procedure value_at
    end interface

    interface ferry_variable
        module procedure variable_at
    end interface

    interface
        integer(c_int) function c_launch(queue, kernel, dims, args, count, done) &
            bind(c, name="ferry_launch")
            import
            type(c_ptr), value :: queue, kernel, done
            type(ferry_dims), value :: dims
            type(c_arg), intent(in) :: args(*)
            integer(c_size_t), value :: count
        end function
    end interface

contains

    pure type(ferry_dims) function grid_of_int32(x, y, z, block) result(dims)
        integer(c_int32_t), intent(in) :: x
        integer(c_int32_t), intent(in), optional :: y, z
        integer, intent(in), optional :: block(3)
        dims = grid_of_int64(int(x, c_int64_t), block=block)
        if (present(y)) dims%items(2) = max(y, 0)
        if (present(z)) dims%items(3) = max(z, 0)
    end function

    ! A negative count is none, as in a DO loop; C would take it for a huge one.
    pure type(ferry_dims) function grid_of_int64(x, y, z, block) result(dims)
        integer(c_int64_t), intent(in) :: x
        integer(c_int64_t), intent(in), optional :: y, z
        integer, intent(in), optional :: block(3)
        dims%items(1) = x
        if (present(y)) dims%items(2) = y
        if (present(z)) dims%items(3) = z
        if (present(block)) dims%block = block
        dims%items = max(dims%items, 0_c_size_t)
    end function

    pure type(ferry_arg) function ferry_part(view, accessed, mode) result(arg)
        type(ferry_view), intent(in) :: view, accessed
        integer, intent(in) :: mode
        arg%c%mode = mode
        arg%c%view = view
        arg%c%accessed = accessed
    end function

    pure type(ferry_arg) function ferry_in(view)
        type(ferry_view), intent(in) :: view
        ferry_in = ferry_part(view, view, FERRY_READ)
    end function

    pure type(ferry_arg) function ferry_out(view)
        type(ferry_view), intent(in) :: view
        ferry_out = ferry_part(view, view, FERRY_WRITE)
    end function

    pure type(ferry_arg) function ferry_inout(view)
        type(ferry_view), intent(in) :: view
        ferry_inout = ferry_part(view, view, FERRY_READ_WRITE)
    end function

    pure type(ferry_arg) function ferry_scratch(bytes) result(arg)
        integer(c_size_t), intent(in) :: bytes
        arg%c%kind = FERRY_VALUE_SCRATCH
        arg%c%value_bytes = bytes
    end function

    ! For a derived type: ferry_value(c_loc(x), c_sizeof(x)).
    pure type(ferry_arg) function value_at(address, bytes) result(arg)
        type(c_ptr), intent(in) :: address
        integer(c_size_t), intent(in) :: bytes
        arg%c%value = address
        arg%c%value_bytes = bytes
    end function

    pure type(ferry_arg) function variable_at(address, bytes) result(arg)
        type(c_ptr), intent(in) :: address
        integer(c_size_t), intent(in) :: bytes
        arg = value_at(address, bytes)
        arg%c%kind = FERRY_VALUE_VARIABLE
    end function

    pure type(ferry_arg) function number_from(bytes) result(arg)
        integer(c_int8_t), intent(in) :: bytes(:)
        integer(c_int8_t) :: padded(16)
        padded = 0
        padded(:size(bytes)) = bytes
        arg%is_number = .true.
        arg%number = transfer(padded, arg%number)
        arg%c%value_bytes = size(bytes)
    end function

    ! The list points into `args` for the numbers.
    function args_for_c(args) result(list)
        type(ferry_arg), target, intent(in) :: args(:)
        type(c_arg) :: list(size(args))
        integer :: i
        do i = 1, size(args)
            list(i) = args(i)%c
            if (args(i)%is_number) list(i)%value = c_loc(args(i)%number)
        end do
    end function

    subroutine ferry_launch(queue, kernel, dims, args, done, stat, errmsg)
        type(ferry_queue), intent(in) :: queue
        type(ferry_kernel), intent(in) :: kernel
        type(ferry_dims), intent(in) :: dims
        type(ferry_arg), target, intent(in) :: args(:)
        type(ferry_event), target, intent(out), optional :: done
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_launch(queue%handle, kernel%handle, dims, args_for_c(args), &
                             size(args, kind=c_size_t), slot_of(done)), stat, errmsg)
    end subroutine
end module
