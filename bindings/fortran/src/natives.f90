! Native calls: functions of the program's that run in place of a kernel.
module ferry_natives
    use, intrinsic :: iso_c_binding
    use ferry_conversions
    use ferry_errors
    use ferry_launches, only: ferry_arg, args_for_c
    use ferry_queues, only: ferry_event, ferry_queue, slot_of
    use ferry_structs, only: c_arg, c_hardware, c_native_arg, ferry_native_call
    implicit none
    private
    public :: ferry_native_function, ferry_launch_native, ferry_launch_inline
    public :: ferry_native_backend, ferry_native_pointer, ferry_native_memory

    abstract interface
        ! Any result but 0 fails the operation.
        integer(c_int) function ferry_native_function(call) bind(c)
            import
            type(ferry_native_call), intent(in) :: call
        end function
    end interface

    interface
        integer(c_int) function c_launch_native(queue, name, function, user, args, count, done) &
            bind(c, name="ferry_launch_native")
            import
            type(c_ptr), value :: queue, user, done
            character(kind=c_char), intent(in) :: name(*)
            type(c_funptr), value :: function
            type(c_arg), intent(in) :: args(*)
            integer(c_size_t), value :: count
        end function
        integer(c_int) function c_launch_inline(queue, name, function, user, args, count, done) &
            bind(c, name="ferry_launch_inline")
            import
            type(c_ptr), value :: queue, user, done
            character(kind=c_char), intent(in) :: name(*)
            type(c_funptr), value :: function
            type(c_arg), intent(in) :: args(*)
            integer(c_size_t), value :: count
        end function
    end interface

contains

    subroutine ferry_launch_native(queue, name, function, args, user, done, stat, errmsg)
        type(ferry_queue), intent(in) :: queue
        character(*), intent(in) :: name
        procedure(ferry_native_function) :: function
        type(ferry_arg), target, intent(in) :: args(:)
        type(c_ptr), intent(in), optional :: user
        type(ferry_event), target, intent(out), optional :: done
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_launch_native(queue%handle, terminated(name), c_funloc(function), &
                                    or_null(user), args_for_c(args), size(args, kind=c_size_t), &
                                    slot_of(done)), stat, errmsg)
    end subroutine

    subroutine ferry_launch_inline(queue, name, function, args, user, done, stat, errmsg)
        type(ferry_queue), intent(in) :: queue
        character(*), intent(in) :: name
        procedure(ferry_native_function) :: function
        type(ferry_arg), target, intent(in) :: args(:)
        type(c_ptr), intent(in), optional :: user
        type(ferry_event), target, intent(out), optional :: done
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_launch_inline(queue%handle, terminated(name), c_funloc(function), &
                                    or_null(user), args_for_c(args), size(args, kind=c_size_t), &
                                    slot_of(done)), stat, errmsg)
    end subroutine

    integer function ferry_native_backend(call)
        type(ferry_native_call), intent(in) :: call
        type(c_hardware), pointer :: hardware
        call c_f_pointer(call%hardware, hardware)
        ferry_native_backend = hardware%backend
    end function

    ! Of a value, or on the host and CUDA of a view. Arguments count from 1.
    type(c_ptr) function ferry_native_pointer(call, index)
        type(ferry_native_call), intent(in) :: call
        integer, intent(in) :: index
        type(c_native_arg) :: arg
        arg = argument(call, index)
        ferry_native_pointer = arg%pointer
    end function

    ! On OpenCL, the object that holds a view, and the byte in it at which that starts.
    subroutine ferry_native_memory(call, index, memory, offset)
        type(ferry_native_call), intent(in) :: call
        integer, intent(in) :: index
        type(c_ptr), intent(out) :: memory
        integer(c_size_t), intent(out) :: offset
        type(c_native_arg) :: arg
        arg = argument(call, index)
        memory = arg%memory
        offset = arg%offset
    end subroutine

    type(c_native_arg) function argument(call, index)
        type(ferry_native_call), intent(in) :: call
        integer, intent(in) :: index
        type(c_native_arg), pointer :: args(:)
        if (index < 1 .or. index > call%arg_count) then
            call refuse("the native call has no argument " // trim(decimal(index)) // &
                        ", but those from 1 to " // trim(decimal(call%arg_count)))
        end if
        call c_f_pointer(call%args, args, [call%arg_count])
        argument = args(index)
    end function
end module
