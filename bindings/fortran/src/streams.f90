! Queues on the program's own CUDA streams and OpenCL command queues.
module ferry_streams
    use, intrinsic :: iso_c_binding
    use ferry_devices, only: ferry_context, ferry_device
    use ferry_errors
    use ferry_queues, only: ferry_queue, queue_options
    use ferry_structs, only: c_queue_options
    implicit none
    private
    public :: ferry_cuda_adopt_stream, ferry_cuda_stream
    public :: ferry_opencl_adopt_device, ferry_opencl_adopt_queue, ferry_opencl_queue
    public :: ferry_opencl_adopt_memory, ferry_opencl_memory

    ! CUDA Fortran and NVIDIA's OpenACC hold a stream in an integer.
    interface ferry_cuda_adopt_stream
        module procedure adopt_stream_pointer, adopt_stream_integer
    end interface
    interface ferry_cuda_stream
        module procedure stream_as_pointer, stream_as_integer
    end interface

    interface
        integer(c_int) function c_adopt_stream(device, stream, options, queue) &
            bind(c, name="ferry_cuda_adopt_stream")
            import
            type(c_ptr), value :: device, stream
            type(c_queue_options), intent(in) :: options
            type(c_ptr), intent(inout) :: queue
        end function
        integer(c_int) function c_cuda_stream(queue, stream) bind(c, name="ferry_cuda_stream")
            import
            type(c_ptr), value :: queue
            type(c_ptr), intent(inout) :: stream
        end function
        integer(c_int) function c_adopt_device(context, owner, id, device) &
            bind(c, name="ferry_opencl_adopt_device")
            import
            type(c_ptr), value :: context, owner, id
            type(c_ptr), intent(inout) :: device
        end function
        integer(c_int) function c_adopt_queue(device, commands, options, queue) &
            bind(c, name="ferry_opencl_adopt_queue")
            import
            type(c_ptr), value :: device, commands
            type(c_queue_options), intent(in) :: options
            type(c_ptr), intent(inout) :: queue
        end function
        integer(c_int) function c_opencl_queue(queue, commands) bind(c, name="ferry_opencl_queue")
            import
            type(c_ptr), value :: queue
            type(c_ptr), intent(inout) :: commands
        end function
        integer(c_int) function c_adopt_memory(device, memory, address) &
            bind(c, name="ferry_opencl_adopt_memory")
            import
            type(c_ptr), value :: device, memory
            type(c_ptr), intent(inout) :: address
        end function
        integer(c_int) function c_opencl_memory(address, memory, offset) &
            bind(c, name="ferry_opencl_memory")
            import
            type(c_ptr), value :: address
            type(c_ptr), intent(inout) :: memory
            integer(c_size_t), intent(inout) :: offset
        end function
    end interface

contains

    subroutine adopt_stream_pointer(device, stream, queue, timed, stat, errmsg)
        type(ferry_device), intent(in) :: device
        type(c_ptr), intent(in) :: stream
        type(ferry_queue), intent(out) :: queue
        logical, intent(in), optional :: timed
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_adopt_stream(device%handle, stream, queue_options(timed), queue%handle), &
                    stat, errmsg)
    end subroutine

    subroutine adopt_stream_integer(device, stream, queue, timed, stat, errmsg)
        type(ferry_device), intent(in) :: device
        integer(c_intptr_t), intent(in) :: stream
        type(ferry_queue), intent(out) :: queue
        logical, intent(in), optional :: timed
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call adopt_stream_pointer(device, transfer(stream, c_null_ptr), queue, timed, stat, errmsg)
    end subroutine

    subroutine stream_as_pointer(queue, stream, stat, errmsg)
        type(ferry_queue), intent(in) :: queue
        type(c_ptr), intent(out) :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        stream = c_null_ptr
        call report(c_cuda_stream(queue%handle, stream), stat, errmsg)
    end subroutine

    subroutine stream_as_integer(queue, stream, stat, errmsg)
        type(ferry_queue), intent(in) :: queue
        integer(c_intptr_t), intent(out) :: stream
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: address
        call stream_as_pointer(queue, address, stat, errmsg)
        stream = transfer(address, stream)
    end subroutine

    subroutine ferry_opencl_adopt_device(context, owner, id, device, stat, errmsg)
        type(ferry_context), intent(in) :: context
        type(c_ptr), intent(in) :: owner, id
        type(ferry_device), intent(out) :: device
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_adopt_device(context%handle, owner, id, device%handle), stat, errmsg)
    end subroutine

    subroutine ferry_opencl_adopt_queue(device, commands, queue, timed, stat, errmsg)
        type(ferry_device), intent(in) :: device
        type(c_ptr), intent(in) :: commands
        type(ferry_queue), intent(out) :: queue
        logical, intent(in), optional :: timed
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_adopt_queue(device%handle, commands, queue_options(timed), queue%handle), &
                    stat, errmsg)
    end subroutine

    subroutine ferry_opencl_queue(queue, commands, stat, errmsg)
        type(ferry_queue), intent(in) :: queue
        type(c_ptr), intent(out) :: commands
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        commands = c_null_ptr
        call report(c_opencl_queue(queue%handle, commands), stat, errmsg)
    end subroutine

    subroutine ferry_opencl_adopt_memory(device, memory, address, stat, errmsg)
        type(ferry_device), intent(in) :: device
        type(c_ptr), intent(in) :: memory
        type(c_ptr), intent(out) :: address
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        address = c_null_ptr
        call report(c_adopt_memory(device%handle, memory, address), stat, errmsg)
    end subroutine

    subroutine ferry_opencl_memory(address, memory, offset, stat, errmsg)
        type(c_ptr), intent(in) :: address
        type(c_ptr), intent(out) :: memory
        integer(c_size_t), intent(out) :: offset
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        memory = c_null_ptr
        offset = 0
        call report(c_opencl_memory(address, memory, offset), stat, errmsg)
    end subroutine
end module
