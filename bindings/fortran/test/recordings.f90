! A step that is recorded once, and replayed.
module test_recordings
    use checks
    implicit none
    private
    public :: test_replays

contains

    recursive subroutine advance(tile, args) bind(c)
        type(ferry_tile), intent(in) :: tile
        type(c_ptr), intent(in) :: args(*)
        integer(c_int), pointer :: next, now, term
        call c_f_pointer(args(1), next)
        call c_f_pointer(args(2), now)
        call c_f_pointer(args(3), term)
        if (tile%last(1) == 1) next = 2 * now + term
    end subroutine

    subroutine test_replays()
        character(*), parameter :: body = "*now, int term) { *next = 2 * *now + term; }"
        type(ferry_program) :: program
        type(ferry_kernel) :: kernel
        type(ferry_buffer) :: u(2)
        type(ferry_recording) :: step
        type(ferry_event) :: done
        integer, target :: term, latest
        integer :: i
        call ferry_program_create(context, program, [ferry_host_kernel("advance", advance)], &
                                  'extern "C" __global__ void advance(int *next, int ' // body, &
                                  "kernel void advance(global int *next, global int " // body)
        call ferry_kernel_create(program, "advance", kernel)
        u(1) = buffer_of([0])
        u(2) = buffer_of([0])
        term = 0
        latest = -1

        call ferry_recording_begin(queue)
        call check(ferry_is_recording(), "the thread records")
        call ferry_launch(queue, kernel, ferry_grid(1, block=[1, 1, 1]), &
                          [ferry_out(ferry_whole(u(2))), ferry_in(ferry_whole(u(1))), &
                           ferry_variable(term)])
        call ferry_memcpy(queue, ferry_plain(latest), ferry_whole(u(2)))
        call ferry_copy_in(queue, ferry_whole(u(1)), [term + 1], stat=stat, errmsg=message)
        call check_failure(FERRY_UNSUPPORTED, "ferry_memcpy", "a temporary is not recorded")
        call ferry_recording_end(queue, step)
        call check(latest == -1, "a recorded call does not run")

        do i = 1, 4
            term = i
            call ferry_replay(step)
            call ferry_recording_swap(step, u(1), u(2))
        end do
        call check(latest == 26, "each replay reads the variable, and the step before it")
        call ferry_replay(step, done)
        call ferry_wait(done)
        call check_contents(ferry_whole(u(2)), [56], "a replay's event")

        call ferry_recording_begin(queue)
        call ferry_fill(queue, ferry_whole(u(2)), 0)
        call ferry_recording_end(queue)
        call check_contents(ferry_whole(u(2)), [56], "a dropped recording does nothing")
        call ferry_release(done)
        call ferry_release(step)
        call ferry_release(u)
        call ferry_release(kernel)
        call ferry_release(program)
    end subroutine
end module
