! Queued operations on views. typed.inc has those that take arrays and values.
module ferry_copies
    use, intrinsic :: iso_c_binding
    use ferry_constants
    use ferry_errors
    use ferry_pointers, only: ferry_memcpy
    use ferry_queues, only: ferry_event, ferry_queue, ferry_queue_record, slot_of
    use ferry_recordings, only: ferry_is_recording
    use ferry_sections, only: conform, has_gaps
    use ferry_structs, only: ferry_piece, ferry_view
    implicit none
    private
    public :: ferry_copy, ferry_prefetch, ferry_discard, ferry_publish, ferry_declare_write
    public :: ferry_declare_write_on, copy_array, c_fill

    interface
        integer(c_int) function c_copy(queue, to, from, done) bind(c, name="ferry_copy")
            import
            type(c_ptr), value :: queue, done
            type(ferry_view), value :: to, from
        end function
        integer(c_int) function c_copy_in(queue, to, from, done) bind(c, name="ferry_copy_in")
            import
            type(c_ptr), value :: queue, from, done
            type(ferry_view), value :: to
        end function
        integer(c_int) function c_copy_out(queue, to, from, done) bind(c, name="ferry_copy_out")
            import
            type(c_ptr), value :: queue, to, done
            type(ferry_view), value :: from
        end function
        integer(c_int) function c_fill(queue, view, pattern, bytes, done) bind(c, name="ferry_fill")
            import
            type(c_ptr), value :: queue, pattern, done
            type(ferry_view), value :: view
            integer(c_size_t), value :: bytes
        end function
        integer(c_int) function c_prefetch(queue, view, done) bind(c, name="ferry_prefetch")
            import
            type(c_ptr), value :: queue, done
            type(ferry_view), value :: view
        end function
        integer(c_int) function c_discard(view) bind(c, name="ferry_discard")
            import
            type(ferry_view), value :: view
        end function
        integer(c_int) function c_publish(view) bind(c, name="ferry_publish")
            import
            type(ferry_view), value :: view
        end function
        integer(c_int) function c_declare_write(view) bind(c, name="ferry_declare_write")
            import
            type(ferry_view), value :: view
        end function
        integer(c_int) function c_declare_write_on(queue, view) &
            bind(c, name="ferry_declare_write_on")
            import
            type(c_ptr), value :: queue
            type(ferry_view), value :: view
        end function
    end interface

contains

    subroutine ferry_copy(queue, to, from, done, stat, errmsg)
        type(ferry_queue), intent(in) :: queue
        type(ferry_view), intent(in) :: to, from
        type(ferry_event), target, intent(out), optional :: done
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(ferry_piece) :: piece
        piece = ferry_piece(to, from)
        call conform(piece%to, piece%from)
        call report(c_copy(queue%handle, piece%to, piece%from, slot_of(done)), stat, errmsg)
    end subroutine

    ! Each of the three calls has finished with pageable memory when it returns.
    subroutine copy_array(queue, to, from, is_inwards, done, stat, errmsg)
        type(ferry_queue), intent(in) :: queue
        type(ferry_view), intent(in) :: to, from
        logical, intent(in) :: is_inwards
        type(ferry_event), target, intent(out), optional :: done
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        if (ferry_is_recording()) then
            call refuse("ferry_copy_in and ferry_copy_out cannot be recorded, since the array " // &
                        "may be a temporary; give ferry_plain of it to ferry_memcpy", &
                        stat, errmsg, FERRY_UNSUPPORTED)
        else if (has_gaps(merge(from, to, is_inwards))) then
            call ferry_memcpy(queue, to, from, stat, errmsg)
            if (present(done) .and. succeeded(stat)) then
                call ferry_queue_record(queue, done, stat, errmsg)
            end if
        else if (is_inwards) then
            call report(c_copy_in(queue%handle, to, from%plain, slot_of(done)), stat, errmsg)
        else
            call report(c_copy_out(queue%handle, to%plain, from, slot_of(done)), stat, errmsg)
        end if
    end subroutine

    subroutine ferry_prefetch(queue, view, done, stat, errmsg)
        type(ferry_queue), intent(in) :: queue
        type(ferry_view), intent(in) :: view
        type(ferry_event), target, intent(out), optional :: done
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_prefetch(queue%handle, view, slot_of(done)), stat, errmsg)
    end subroutine

    subroutine ferry_discard(view, stat, errmsg)
        type(ferry_view), intent(in) :: view
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_discard(view), stat, errmsg)
    end subroutine

    subroutine ferry_publish(view, stat, errmsg)
        type(ferry_view), intent(in) :: view
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_publish(view), stat, errmsg)
    end subroutine

    subroutine ferry_declare_write(view, stat, errmsg)
        type(ferry_view), intent(in) :: view
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_declare_write(view), stat, errmsg)
    end subroutine

    subroutine ferry_declare_write_on(queue, view, stat, errmsg)
        type(ferry_queue), intent(in) :: queue
        type(ferry_view), intent(in) :: view
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_declare_write_on(queue%handle, view), stat, errmsg)
    end subroutine
end module
