! Queues and their events.
module ferry_queues
    use, intrinsic :: iso_c_binding
    use ferry_constants
    use ferry_devices, only: ferry_device
    use ferry_errors
    use ferry_structs, only: c_queue_options
    implicit none
    private
    public :: ferry_queue_create, ferry_queue_record, ferry_queue_after, ferry_event_elapsed
    public :: ferry_event_cancel, ferry_wait, ferry_ready, ferry_release, slot_of, queue_options

    type, public :: ferry_queue
        type(c_ptr) :: handle = c_null_ptr
    end type

    type, public :: ferry_event
        type(c_ptr) :: handle = c_null_ptr
    end type

    interface ferry_wait
        module procedure wait_for_queue, wait_for_event
    end interface

    ! Whether the work has finished or failed, now or within `seconds`.
    interface ferry_ready
        module procedure queue_is_ready, event_is_ready
    end interface

    interface ferry_release
        module procedure release_queue, release_event
    end interface

    interface
        integer(c_int) function c_queue_create(device, options, queue) &
            bind(c, name="ferry_queue_create")
            import
            type(c_ptr), value :: device
            type(c_queue_options), intent(in) :: options
            type(c_ptr), intent(inout) :: queue
        end function
        integer(c_int) function c_queue_record(queue, event) bind(c, name="ferry_queue_record")
            import
            type(c_ptr), value :: queue
            type(c_ptr), intent(inout) :: event
        end function
        integer(c_int) function c_queue_after(queue, event) bind(c, name="ferry_queue_after")
            import
            type(c_ptr), value :: queue, event
        end function
        integer(c_int) function c_queue_wait(queue) bind(c, name="ferry_queue_wait")
            import
            type(c_ptr), value :: queue
        end function
        integer(c_int) function c_queue_wait_for(queue, seconds) &
            bind(c, name="ferry_queue_wait_for")
            import
            type(c_ptr), value :: queue
            real(c_double), value :: seconds
        end function
        subroutine c_queue_release(queue) bind(c, name="ferry_queue_release")
            import
            type(c_ptr), value :: queue
        end subroutine
        integer(c_int) function c_event_wait(event) bind(c, name="ferry_event_wait")
            import
            type(c_ptr), value :: event
        end function
        integer(c_int) function c_event_wait_for(event, seconds) &
            bind(c, name="ferry_event_wait_for")
            import
            type(c_ptr), value :: event
            real(c_double), value :: seconds
        end function
        integer(c_int) function c_event_cancel(event) bind(c, name="ferry_event_cancel")
            import
            type(c_ptr), value :: event
        end function
        integer(c_int) function c_event_elapsed(start, end, seconds) &
            bind(c, name="ferry_event_elapsed")
            import
            type(c_ptr), value :: start, end
            real(c_double), intent(out) :: seconds
        end function
        subroutine c_event_release(event) bind(c, name="ferry_event_release")
            import
            type(c_ptr), value :: event
        end subroutine
    end interface

contains

    ! What C takes as `ferry_event **done`.
    type(c_ptr) function slot_of(done)
        type(ferry_event), target, intent(inout), optional :: done
        slot_of = c_null_ptr
        if (present(done)) slot_of = c_loc(done%handle)
    end function

    type(c_queue_options) function queue_options(timed) result(options)
        logical, intent(in), optional :: timed
        options%size = c_sizeof(options)
        if (present(timed)) options%timed = timed
    end function

    subroutine ferry_queue_create(device, queue, timed, stat, errmsg)
        type(ferry_device), intent(in) :: device
        type(ferry_queue), intent(out) :: queue
        logical, intent(in), optional :: timed
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_queue_create(device%handle, queue_options(timed), queue%handle), stat, errmsg)
    end subroutine

    subroutine ferry_queue_record(queue, event, stat, errmsg)
        type(ferry_queue), intent(in) :: queue
        type(ferry_event), intent(out) :: event
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_queue_record(queue%handle, event%handle), stat, errmsg)
    end subroutine

    subroutine ferry_queue_after(queue, event, stat, errmsg)
        type(ferry_queue), intent(in) :: queue
        type(ferry_event), intent(in) :: event
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_queue_after(queue%handle, event%handle), stat, errmsg)
    end subroutine

    subroutine ferry_event_cancel(event, stat, errmsg)
        type(ferry_event), intent(in) :: event
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_event_cancel(event%handle), stat, errmsg)
    end subroutine

    subroutine ferry_event_elapsed(start, end, seconds, stat, errmsg)
        type(ferry_event), intent(in) :: start, end
        real(c_double), intent(out) :: seconds
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_event_elapsed(start%handle, end%handle, seconds), stat, errmsg)
    end subroutine

    subroutine wait_for_queue(queue, stat, errmsg)
        type(ferry_queue), intent(in) :: queue
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_queue_wait(queue%handle), stat, errmsg)
    end subroutine

    subroutine wait_for_event(event, stat, errmsg)
        type(ferry_event), intent(in) :: event
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_event_wait(event%handle), stat, errmsg)
    end subroutine

    logical function queue_is_ready(queue, seconds, stat, errmsg) result(ready)
        type(ferry_queue), intent(in) :: queue
        real, intent(in), optional :: seconds
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        ready = has_settled(c_queue_wait_for(queue%handle, patience(seconds)), stat, errmsg)
    end function

    logical function event_is_ready(event, seconds, stat, errmsg) result(ready)
        type(ferry_event), intent(in) :: event
        real, intent(in), optional :: seconds
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        ready = has_settled(c_event_wait_for(event%handle, patience(seconds)), stat, errmsg)
    end function

    real(c_double) function patience(seconds)
        real, intent(in), optional :: seconds
        patience = 0
        if (present(seconds)) patience = seconds
    end function

    logical function has_settled(status, stat, errmsg)
        integer(c_int), intent(in) :: status
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        has_settled = status /= FERRY_NOT_READY
        call report(merge(status, FERRY_OK, has_settled), stat, errmsg)
    end function

    impure elemental subroutine release_queue(queue)
        type(ferry_queue), intent(inout) :: queue
        call c_queue_release(queue%handle)
        queue%handle = c_null_ptr
    end subroutine

    impure elemental subroutine release_event(event)
        type(ferry_event), intent(inout) :: event
        call c_event_release(event%handle)
        event%handle = c_null_ptr
    end subroutine
end module
