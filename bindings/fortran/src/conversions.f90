! Strings and lists to and from C. No function here has a result of deferred length, since gfortran
! keeps that length in a static variable, which threads would share.
module ferry_conversions
    use, intrinsic :: iso_c_binding
    implicit none
    private
    public :: c_text, terminated, hold, from_c, integers_at, or_null

    ! Owns a C string for the length of a call.
    type :: c_text
        character(kind=c_char), allocatable :: chars(:)
    end type

    interface
        pure integer(c_size_t) function strlen(text) bind(c)
            import
            type(c_ptr), value :: text
        end function
    end interface

contains

    pure function terminated(text)
        character(*), intent(in) :: text
        character(len_trim(text) + 1, c_char) :: terminated
        terminated = trim(text) // c_null_char
    end function

    ! The address of a copy of `text` in `holder`, or NULL if it is absent.
    type(c_ptr) function hold(holder, text)
        type(c_text), target, intent(out) :: holder
        character(*), intent(in), optional :: text
        hold = c_null_ptr
        if (.not. present(text)) return
        holder%chars = transfer(terminated(text), [c_null_char])
        hold = c_loc(holder%chars)
    end function

    pure type(c_ptr) function or_null(address)
        type(c_ptr), intent(in), optional :: address
        or_null = c_null_ptr
        if (present(address)) or_null = address
    end function

    ! NULL gives an empty string.
    subroutine from_c(address, text)
        type(c_ptr), intent(in) :: address
        character(:), allocatable, intent(out) :: text
        character(kind=c_char), pointer :: chars(:)
        if (c_associated(address)) then
            call c_f_pointer(address, chars, [strlen(address)])
            allocate (character(size(chars)) :: text)
            if (len(text) > 0) text(:) = transfer(chars, text)
        else
            text = ""
        end if
    end subroutine

    function integers_at(address, count) result(list)
        type(c_ptr), intent(in) :: address
        integer(c_size_t), intent(in) :: count
        integer :: list(count)
        integer(c_int), pointer :: items(:)
        if (count == 0) return
        call c_f_pointer(address, items, [count])
        list = items
    end function
end module
