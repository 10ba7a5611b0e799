! A failure goes to `stat` and `errmsg`, as in an ALLOCATE statement, or else stops the program.
module ferry_errors
    use, intrinsic :: iso_c_binding
    use ferry_constants
    use ferry_conversions
    use ferry_structs, only: c_error
    implicit none
    private
    public :: report, refuse, succeeded, decimal, ferry_status_name

    ! A number for a message, padded with blanks.
    interface decimal
        module procedure decimal_of_int32, decimal_of_int64
    end interface

    interface
        type(c_ptr) function c_last_error() bind(c, name="ferry_last_error")
            import
        end function
        type(c_ptr) function c_status_name(status) bind(c, name="ferry_status_name")
            import
            integer(c_int), value :: status
        end function
    end interface

contains

    ! Passes on what a C call has just returned.
    subroutine report(status, stat, errmsg)
        integer(c_int), intent(in) :: status
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_error), pointer :: error
        character(:), allocatable :: message
        if (present(stat)) stat = status
        if (status == FERRY_OK) return
        call c_f_pointer(c_last_error(), error)
        call from_c(error%message, message)
        if (present(errmsg)) errmsg = message
        if (.not. present(stat)) error stop "ferry: " // message
    end subroutine

    ! Fails for a reason that only Fortran can see.
    subroutine refuse(message, stat, errmsg, status)
        character(*), intent(in) :: message
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer, intent(in), optional :: status
        if (.not. present(stat)) error stop "ferry: " // message
        stat = FERRY_INVALID_ARGUMENT
        if (present(status)) stat = status
        if (present(errmsg)) errmsg = message
    end subroutine

    ! Of the call that was just given `stat`. Without one, a failure would have stopped the program.
    pure logical function succeeded(stat)
        integer, intent(in), optional :: stat
        succeeded = .true.
        if (present(stat)) succeeded = stat == FERRY_OK
    end function

    pure character(20) function decimal_of_int32(number) result(text)
        integer(c_int32_t), intent(in) :: number
        write (text, '(i0)') number
    end function

    pure character(20) function decimal_of_int64(number) result(text)
        integer(c_int64_t), intent(in) :: number
        write (text, '(i0)') number
    end function

    function ferry_status_name(status) result(name)
        integer, intent(in) :: status
        character(:), allocatable :: name
        call from_c(c_status_name(status), name)
    end function
end module
