! Views, leases, and the program's own arrays.
module test_arrays
    use checks
    implicit none

contains

    subroutine test_views()
        type(ferry_buffer) :: from, to
        from = buffer_of(counting(24))
        to = buffer_of([0, 0, 0])
        call check(ferry_buffer_size(from) == 96, "a buffer knows its size")
        call check_contents(ferry_slice(from, 8_z, 8_z), [3, 4], "a slice")
        associate (box => ferry_box(from, 4_z, 4_z, 2_z, 2_z, 16_z, 48_z))
            call check_contents(box, [2, 6, 14, 18], "a box")
            call check_contents(ferry_subview(box, 0_z, 1_z, 0_z, 4_z, 1_z, 2_z), [6, 18], "a part")
        end associate
        call ferry_prefetch(queue, ferry_whole(from))
        call ferry_copy(queue, ferry_whole(to), ferry_rows(from, 0_z, 4_z, 3_z, 32_z))
        call check_contents(ferry_whole(to), [1, 9, 17], "a copy packs rows")
        call ferry_discard(ferry_whole(to))
        call ferry_copy(queue, ferry_slice(from, 0_z, 12_z), ferry_whole(to), &
                        stat=stat, errmsg=message)
        call check_failure(FERRY_UNINITIALIZED, "", "a discarded view cannot be read")
        call ferry_release(from)
        call ferry_release(to)
    end subroutine

    subroutine test_leases()
        type(ferry_buffer) :: buffer
        type(ferry_lease) :: lease
        integer, pointer :: a(:, :), vector(:), deep(:, :, :, :, :)
        buffer = buffer_of(counting(12))
        call ferry_map(ferry_whole(buffer), FERRY_READ, lease, a, [4, 3], lower=[0, -1])
        call check(all(lbound(a) == [0, -1]) .and. all(ubound(a) == [3, 1]), "the bounds asked for")
        call check(a(1, 0) == 6, "columns come first")
        call ferry_fill(queue, ferry_whole(buffer), 0, stat=stat, errmsg=message)
        call check_failure(FERRY_BUSY, "", "a leased view cannot be written")
        call ferry_release(lease)
        call ferry_map(ferry_whole(buffer), FERRY_READ, lease, deep, [1, 2, 1, 2, 3])
        call check(deep(1, 2, 1, 1, 3) == 10, "five dimensions")
        call ferry_release(lease)
        call ferry_map(ferry_slice(buffer, 0_z, 0_z), FERRY_READ, lease, vector)
        call check(size(vector) == 0, "an empty view is an empty array")
        call ferry_release(lease)
        call ferry_map_on(queue, ferry_whole(buffer), FERRY_READ, lease)
        call ferry_wait(lease)
        call check(c_associated(ferry_lease_pointer(lease)), "a device lease has an address")
        call ferry_release(lease)
        call ferry_release(buffer)
    end subroutine

    subroutine test_refused_maps()
        type(ferry_buffer) :: buffer
        type(ferry_lease) :: lease
        integer, pointer :: a(:, :), vector(:)
        buffer = buffer_of(counting(12))
        call ferry_map(ferry_whole(buffer), FERRY_READ, lease, a, [4, 4], stat=stat, errmsg=message)
        call check_failure(FERRY_INVALID_ARGUMENT, "64 bytes", "a shape larger than the view")
        call ferry_map(ferry_whole(buffer), FERRY_READ, lease, a, stat=stat, errmsg=message)
        call check_failure(FERRY_INVALID_ARGUMENT, "shape", "a matrix without a shape")
        call ferry_map(ferry_whole(buffer), FERRY_READ, lease, a, [-4, -3], &
                       stat=stat, errmsg=message)
        call check_failure(FERRY_INVALID_ARGUMENT, "negative", "a negative shape")
        call ferry_map(ferry_rows(buffer, 0_z, 4_z, 2_z, 8_z), FERRY_READ, lease, vector, &
                       stat=stat, errmsg=message)
        call check_failure(FERRY_INVALID_ARGUMENT, "gaps", "a view with gaps")
        call ferry_map(ferry_slice(buffer, 48_z, 4_z), FERRY_READ, lease, vector, &
                       stat=stat, errmsg=message)
        call check_failure(FERRY_OUT_OF_RANGE, "", "a view past the end")
        call ferry_release(buffer)
    end subroutine

    subroutine test_pinned_arrays()
        integer, pointer, asynchronous :: pinned(:), none(:, :)
        type(ferry_buffer) :: buffer
        type(ferry_event) :: done
        buffer = buffer_of(counting(5000))
        call ferry_host_alloc(device, pinned, [5000_c_int64_t], lower=[0], zeroed=.true.)
        call check(lbound(pinned, 1) == 0 .and. all(pinned == 0), "a zeroed array from 0")
        call ferry_copy_out(queue, pinned, ferry_whole(buffer), done)
        call ferry_wait(done)
        call check(all(pinned == counting(5000)), "the copy is there after its event")
        call ferry_free(pinned)
        call check(.not. associated(pinned), "freeing nullifies")
        call ferry_free(pinned)
        call ferry_host_alloc(device, none, [3, 0])
        call check(all(shape(none) == [3, 0]), "an empty array")
        call ferry_free(none)
        call ferry_host_alloc(device, none, [2_c_int64_t**40, 2_c_int64_t**40], &
                              stat=stat, errmsg=message)
        call check_failure(FERRY_INVALID_ARGUMENT, "too large", "a size that overflows")
        call ferry_release(done)
        call ferry_release(buffer)
    end subroutine

    subroutine test_own_arrays()
        integer, allocatable, target, asynchronous :: own(:)
        integer, pointer :: alias(:)
        type(ferry_buffer) :: buffer
        allocate (own, source=counting(5000))
        call ferry_host_pin(device, own)
        call ferry_buffer_wrap(device, own, buffer)
        call ferry_fill(queue, ferry_slice(buffer, 4_z, 4_z), -1)
        call ferry_buffer_detach(buffer)
        call check(all(own(:3) == [1, -1, 3]), "a wrapped array is up to date once detached")
        call ferry_release(buffer)
        call ferry_host_unpin(device, own)
        alias => own
        call ferry_free(alias, stat=stat, errmsg=message)
        call check_failure(FERRY_INVALID_ARGUMENT, "", "Ferry frees only its own arrays")
    end subroutine
end module
