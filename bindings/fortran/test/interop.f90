! Plain pointers, streams and native calls.
module test_interop
    use checks
    implicit none
    private
    public :: test_device_arrays, test_addresses, test_streams, test_native_calls, test_sharing
    public :: test_routes

    ! What a native call was given.
    type :: sighting
        integer :: backend = 0
        type(c_ptr) :: stream = c_null_ptr, memory = c_null_ptr
        integer(c_size_t) :: offset = 0
    end type

    interface
        integer(c_int) function close_descriptor(descriptor) bind(c, name="close")
            import
            integer(c_int), value :: descriptor
        end function
    end interface

contains

    ! gfortran 12 crashes on c_loc as the second argument of c_associated.
    pure logical function same(one, other)
        type(c_ptr), intent(in) :: one, other
        same = c_associated(one, other)
    end function

    subroutine test_device_arrays(hardware)
        type(ferry_hardware), intent(in) :: hardware
        real(c_double), pointer :: d(:, :), none(:)
        real(c_double), target :: h(4, 3), row(3)
        type(ferry_pointer_info) :: info
        h = reshape(counting(12), shape(h))
        call ferry_device_alloc(device, d, shape(h), lower=[0, 1])
        call ferry_memcpy(queue, d, h)
        call ferry_memcpy(queue, d(0, :), d(3, :))
        call ferry_memcpy(queue, row, d(0, :))
        call check(all(row == h(4, :)), "rows of a device array")
        call ferry_pointer_query(context, c_loc(d(1, 2)), info)
        call check(info%from_ferry .and. same(info%base, c_loc(d)) .and. info%bytes >= 96, &
                   "a pointer into an allocation")
        if (hardware%backend /= FERRY_BACKEND_HOST) then
            call check(info%kind == FERRY_MEMORY_DEVICE .and. info%selector == hardware%selector, &
                       "is on its device")
        end if
        call ferry_pointer_query(context, c_loc(h), info)
        call check(info%kind == FERRY_MEMORY_PAGEABLE .and. .not. info%from_ferry, "an own array")
        call ferry_free_after(queue, d)
        call check(.not. associated(d), "freeing nullifies")
        stat = -1
        call ferry_device_alloc(device, none, [0], stat=stat)
        call check(stat == FERRY_OK .and. size(none) == 0, "an empty device array")
        call ferry_free(none)
    end subroutine

    subroutine test_addresses()
        integer, target :: values(12)
        type(c_ptr) :: on_device, pinned, own
        values = counting(12)
        call ferry_device_alloc(device, 48_z, on_device)
        call ferry_host_alloc(device, 48_z, pinned, zeroed=.true., &
                              numa=ferry_numa_options(FERRY_NUMA_INTERLEAVE))
        call ferry_host_pin(device, c_loc(values), 48_z)
        call ferry_memcpy(queue, on_device, c_loc(values), 48_z)
        call ferry_host_unpin(device, c_loc(values))
        call ferry_memcpy(queue, ferry_plain_rows(pinned, 4_z, 4_z, 8_z), &
                          ferry_plain_box(on_device, 4_z, 2_z, 2_z, 8_z, 24_z))
        call check_contents(ferry_plain(pinned, 32_z), [1, 0, 3, 0, 7, 0, 9, 0], "plain views")
        call ferry_free_after(queue, on_device)
        call ferry_free(pinned)
        call check(.not. (c_associated(on_device) .or. c_associated(pinned)), "freeing clears")
        own = c_loc(values)
        call ferry_free(own, stat, message)
        call check_failure(FERRY_INVALID_ARGUMENT, "", "an address that is not Ferry's")
        call check(c_associated(own), "is kept")
        call ferry_host_alloc(device, 48_z, pinned, stat=stat, errmsg=message, &
                              numa=ferry_numa_options(FERRY_NUMA_ON_NODE, node=999))
        call check_failure(FERRY_INVALID_ARGUMENT, "999", "a node that does not exist")
    end subroutine

    subroutine test_routes(backend)
        integer, intent(in) :: backend
        integer, parameter :: n = 2048
        real, allocatable, target :: pageable(:, :)
        real, pointer :: pinned(:), d(:, :)
        type(ferry_route_info) :: info
        nullify (pinned, d)
        allocate (pageable(n, n))
        call ferry_host_alloc(device, pinned, [n])
        call ferry_device_alloc(device, d, [n, n])
        call ferry_memcpy_route(queue, c_loc(d), c_loc(pinned), 4_z * n, info)
        call check(info%route == FERRY_ROUTE_DIRECT .and. info%name == "direct" .and. &
                   len(info%reason) > 0, "pinned memory goes directly")
        call ferry_batch_route(queue, [ferry_piece(ferry_plain(d(:, 1)), ferry_plain(pinned))], &
                               info)
        call check(info%route == FERRY_ROUTE_DIRECT, "also in a batch")
        if (backend == FERRY_BACKEND_CUDA) then
            call ferry_memcpy_route(queue, c_loc(d), c_loc(pageable), 4_z * n * n, info)
            call check(info%route == FERRY_ROUTE_STAGED, "pageable memory is staged")
        end if
        call ferry_batch_route(queue, [ferry_piece ::], info, stat, message)
        call check_failure(FERRY_INVALID_ARGUMENT, "", "an empty batch has no route")
        call ferry_free(d)
        call ferry_free(pinned)
    end subroutine

    ! A second queue adopts the stream of the first, so the stream alone orders their work.
    subroutine test_streams(backend)
        integer, intent(in) :: backend
        type(ferry_queue) :: owner, adopted
        type(ferry_device) :: opened
        type(c_ptr) :: stream, memory, alias
        integer(c_intptr_t) :: number
        integer(c_size_t) :: offset
        integer, pointer :: d(:)
        call ferry_queue_create(device, owner)
        call ferry_device_alloc(device, d, [1000])
        select case (backend)
        case (FERRY_BACKEND_CUDA)
            call ferry_cuda_stream(owner, number)
            call ferry_cuda_adopt_stream(device, number, adopted)
            call ferry_cuda_stream(adopted, stream)
            call check(number /= 0 .and. transfer(stream, number) == number, "both forms of stream")
        case (FERRY_BACKEND_OPENCL)
            call ferry_opencl_queue(owner, stream)
            call ferry_opencl_adopt_queue(device, stream, adopted)
        case default
            call ferry_cuda_stream(owner, stream, stat, message)
            call check_failure(FERRY_INVALID_ARGUMENT, "", "the host has no stream")
            call ferry_opencl_adopt_device(context, c_null_ptr, c_null_ptr, opened, stat, message)
            call check_failure(FERRY_INVALID_ARGUMENT, "owner", "no OpenCL context")
        end select
        if (backend /= FERRY_BACKEND_HOST) then
            call ferry_fill(owner, ferry_plain(d), 1)
            call ferry_fill(adopted, ferry_plain(d(2:)), 2)
            call ferry_wait(adopted)
            call check_contents(ferry_plain(d(:3)), [1, 2, 2], "one stream under two queues")
        end if
        if (backend == FERRY_BACKEND_OPENCL) then
            call ferry_opencl_memory(c_loc(d(2)), memory, offset)
            call ferry_opencl_adopt_memory(device, memory, alias)
            call check_contents(ferry_subview(ferry_plain(alias, offset + 4), offset, 0_z, 0_z, &
                                              4_z, 1_z, 1_z), [2], "an adopted memory object")
            call ferry_free(alias)
        end if
        call ferry_release(adopted)
        call ferry_release(owner)
        call ferry_free(d)
    end subroutine

    ! Adds its third argument to the first on the host, and elsewhere only says what it saw.
    recursive integer(c_int) function add(call) bind(c)
        type(ferry_native_call), intent(in) :: call
        type(sighting), pointer :: seen
        integer, pointer :: x(:), count, term
        call c_f_pointer(call%user, seen)
        call c_f_pointer(ferry_native_pointer(call, 2), count)
        call c_f_pointer(ferry_native_pointer(call, 3), term)
        seen%backend = ferry_native_backend(call)
        select case (seen%backend)
        case (FERRY_BACKEND_HOST)
            call c_f_pointer(ferry_native_pointer(call, 1), x, [count])
            x = x + term
        case (FERRY_BACKEND_CUDA)
            seen%stream = call%cuda_stream
            seen%memory = ferry_native_pointer(call, 1)
        case default
            seen%stream = call%opencl_queue
            call ferry_native_memory(call, 1, seen%memory, seen%offset)
        end select
        add = merge(0, -term, term > 0)
    end function

    subroutine test_native_calls(backend)
        integer, intent(in) :: backend
        type(sighting), target, asynchronous :: seen
        type(ferry_queue) :: own
        type(ferry_event) :: done
        type(c_ptr) :: stream, memory
        integer(c_size_t) :: offset
        integer, pointer :: d(:)
        call ferry_queue_create(device, own)
        call ferry_device_alloc(device, d, [4])
        call ferry_copy_in(own, ferry_plain(d), counting(4))
        call ferry_launch_native(own, "add", add, [ferry_inout(ferry_plain(d(2:))), &
                                                   ferry_value(3), ferry_value(10)], &
                                 c_loc(seen), done)
        call ferry_wait(done)
        call check(seen%backend == backend, "a native call knows its backend")
        select case (backend)
        case (FERRY_BACKEND_HOST)
            call check_contents(ferry_plain(d), [1, 12, 13, 14], "a native call's result")
        case (FERRY_BACKEND_CUDA)
            call ferry_cuda_stream(own, stream)
            call check(same(seen%stream, stream) .and. same(seen%memory, c_loc(d(2))), &
                       "it gets the stream and the address")
        case default
            call ferry_opencl_queue(own, stream)
            call ferry_opencl_memory(c_loc(d(2)), memory, offset)
            call check(c_associated(seen%stream, stream) .and. c_associated(seen%memory, memory) &
                       .and. seen%offset == offset, "it gets the command queue and the object")
        end select
        call ferry_launch_native(own, "add  ", add, [ferry_inout(ferry_plain(d)), ferry_value(4), &
                                                     ferry_value(-7)], c_loc(seen), &
                                 stat=stat, errmsg=message)
        if (stat == FERRY_OK) call ferry_wait(own, stat, message)
        call check_failure(FERRY_DRIVER_ERROR, "add gave 7", "a result other than 0")
        seen = sighting()
        call ferry_launch_inline(own, "add", add, [ferry_inout(ferry_plain(d)), ferry_value(4), &
                                                   ferry_value(-8)], c_loc(seen), &
                                 stat=stat, errmsg=message)
        call check_failure(FERRY_DRIVER_ERROR, "add gave 8", "an inline call fails at once")
        call check(seen%backend == backend, "and has run by then")
        call ferry_release(done)
        call ferry_release(own)
        call ferry_free(d)
    end subroutine

    subroutine test_sharing(backend)
        integer, intent(in) :: backend
        type(c_ptr) :: own, imported
        integer, pointer :: a(:, :), b(:, :)
        integer :: descriptor
        call ferry_device_alloc_shareable(device, 24_z, own, stat, message)
        if (backend /= FERRY_BACKEND_CUDA) then
            call check_failure(FERRY_UNSUPPORTED, "", "only CUDA shares device memory")
            return
        end if
        call ferry_memory_export(own, descriptor)
        call ferry_memory_import(device, descriptor, 24_z, imported)
        call check(close_descriptor(descriptor) == 0, "an export is a descriptor")
        call c_f_pointer(own, a, [2, 3])
        call c_f_pointer(imported, b, [2, 3])
        call ferry_fill(queue, ferry_plain(a(2, :)), 4)
        call ferry_wait(queue)
        call check_contents(ferry_plain(b), [0, 4, 0, 4, 0, 4], "an import is the same memory")
        call ferry_free(b)
        call ferry_free(a)
    end subroutine
end module
