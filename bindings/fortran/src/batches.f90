! Lists of copies that make one operation.
module ferry_batches
    use, intrinsic :: iso_c_binding
    use ferry_devices, only: ferry_context
    use ferry_errors
    use ferry_queues, only: ferry_event, ferry_queue, slot_of
    use ferry_sections, only: conform
    use ferry_structs, only: ferry_piece
    implicit none
    private
    public :: ferry_copy_batch, ferry_batch_create, ferry_batch_run, ferry_release, conformed

    type, public :: ferry_batch
        type(c_ptr) :: handle = c_null_ptr
    end type

    interface ferry_release
        module procedure release_batch
    end interface

    interface
        integer(c_int) function c_copy_batch(queue, pieces, count, done) &
            bind(c, name="ferry_copy_batch")
            import
            type(c_ptr), value :: queue, done
            type(ferry_piece), intent(in) :: pieces(*)
            integer(c_size_t), value :: count
        end function
        integer(c_int) function c_batch_create(context, pieces, count, batch) &
            bind(c, name="ferry_batch_create")
            import
            type(c_ptr), value :: context
            type(ferry_piece), intent(in) :: pieces(*)
            integer(c_size_t), value :: count
            type(c_ptr), intent(inout) :: batch
        end function
        integer(c_int) function c_batch_run(queue, batch, done) bind(c, name="ferry_batch_run")
            import
            type(c_ptr), value :: queue, batch, done
        end function
        subroutine c_batch_release(batch) bind(c, name="ferry_batch_release")
            import
            type(c_ptr), value :: batch
        end subroutine
    end interface

contains

    ! The result is allocatable to keep a long list off the stack.
    pure function conformed(pieces) result(list)
        type(ferry_piece), intent(in) :: pieces(:)
        type(ferry_piece), allocatable :: list(:)
        integer :: i
        allocate (list, source=pieces)
        do i = 1, size(list)
            call conform(list(i)%to, list(i)%from)
        end do
    end function

    subroutine ferry_copy_batch(queue, pieces, done, stat, errmsg)
        type(ferry_queue), intent(in) :: queue
        type(ferry_piece), intent(in) :: pieces(:)
        type(ferry_event), target, intent(out), optional :: done
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_copy_batch(queue%handle, conformed(pieces), size(pieces, kind=c_size_t), &
                                 slot_of(done)), stat, errmsg)
    end subroutine

    subroutine ferry_batch_create(context, pieces, batch, stat, errmsg)
        type(ferry_context), intent(in) :: context
        type(ferry_piece), intent(in) :: pieces(:)
        type(ferry_batch), intent(out) :: batch
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_batch_create(context%handle, conformed(pieces), size(pieces, kind=c_size_t), &
                                   batch%handle), stat, errmsg)
    end subroutine

    subroutine ferry_batch_run(queue, batch, done, stat, errmsg)
        type(ferry_queue), intent(in) :: queue
        type(ferry_batch), intent(in) :: batch
        type(ferry_event), target, intent(out), optional :: done
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        call report(c_batch_run(queue%handle, batch%handle, slot_of(done)), stat, errmsg)
    end subroutine

    impure elemental subroutine release_batch(batch)
        type(ferry_batch), intent(inout) :: batch
        call c_batch_release(batch%handle)
        batch%handle = c_null_ptr
    end subroutine
end module
