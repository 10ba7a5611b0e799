! Calls that are recorded once, and replayed.
module ferry_recordings
    use, intrinsic :: iso_c_binding
    use ferry_buffers, only: ferry_buffer
    use ferry_errors
    use ferry_queues, only: ferry_event, ferry_queue, slot_of
    implicit none
    private
    public :: ferry_recording_begin, ferry_recording_end, ferry_is_recording, ferry_replay
    public :: ferry_recording_swap, ferry_release

    type, public :: ferry_recording
        type(c_ptr) :: handle = c_null_ptr
    end type

    interface ferry_release
        module procedure release_recording
    end interface

    interface
        integer(c_int) function c_begin(queue) bind(c, name="ferry_recording_begin")
            import
            type(c_ptr), value :: queue
        end function
        integer(c_int) function c_end(queue, recording) bind(c, name="ferry_recording_end")
            import
            type(c_ptr), value :: queue, recording
        end function
        logical(c_bool) function c_is_recording() bind(c, name="ferry_is_recording")
            import
        end function
        integer(c_int) function c_replay(recording, done) bind(c, name="ferry_replay")
            import
            type(c_ptr), value :: recording, done
        end function
        integer(c_int) function c_swap(recording, a, b) bind(c, name="ferry_recording_swap")
            import
            type(c_ptr), value :: recording, a, b
        end function
        subroutine c_release(recording) bind(c, name="ferry_recording_release")
            import
            type(c_ptr), value :: recording
        end subroutine
    end interface

contains

    subroutine ferry_recording_begin(queue, stat, errmsg)
        type(ferry_queue), intent(in) :: queue
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_begin(queue%handle), stat, errmsg)
    end subroutine

    ! Without a recording, the calls are dropped.
    subroutine ferry_recording_end(queue, recording, stat, errmsg)
        type(ferry_queue), intent(in) :: queue
        type(ferry_recording), target, intent(out), optional :: recording
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_ptr) :: slot
        slot = c_null_ptr
        if (present(recording)) slot = c_loc(recording%handle)
        call report(c_end(queue%handle, slot), stat, errmsg)
    end subroutine

    logical function ferry_is_recording()
        ferry_is_recording = c_is_recording()
    end function

    subroutine ferry_replay(recording, done, stat, errmsg)
        type(ferry_recording), intent(in) :: recording
        type(ferry_event), target, intent(out), optional :: done
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_replay(recording%handle, slot_of(done)), stat, errmsg)
    end subroutine

    subroutine ferry_recording_swap(recording, a, b, stat, errmsg)
        type(ferry_recording), intent(in) :: recording
        type(ferry_buffer), intent(in) :: a, b
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_swap(recording%handle, a%handle, b%handle), stat, errmsg)
    end subroutine

    impure elemental subroutine release_recording(recording)
        type(ferry_recording), intent(inout) :: recording
        call c_release(recording%handle)
        recording%handle = c_null_ptr
    end subroutine
end module
