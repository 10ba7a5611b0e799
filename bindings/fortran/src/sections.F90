! Turns the strides of an array section into a view's rows and slices.
module ferry_sections
    use, intrinsic :: iso_c_binding
    use ferry_constants
    use ferry_errors
    use ferry_structs, only: ferry_view
    implicit none
    private
    public :: section, cfi_address, is_component, is_view, has_gaps, conform, NO_VIEW, MAX_RANK

    integer, parameter :: MAX_RANK = 15

    ! What a refused section becomes: a view of no memory, which every operation refuses.
    type(ferry_view), parameter :: NO_VIEW = ferry_view(width=1, height=1, depth=1)

    ! A stride is the distance in bytes from one index of a dimension to the next.
    type :: section
        integer :: rank = 0
        integer(c_size_t) :: element_bytes = 0
        integer(c_ptrdiff_t) :: extents(MAX_RANK) = 1, strides(MAX_RANK) = 0
    end type

    interface
        ! From ISO_Fortran_binding.h. The subscripts count from 0.
        integer(c_intptr_t) function cfi_address(array, subscripts) bind(c, name="CFI_address")
            import
            type(*), intent(in) :: array(..)
            integer(c_ptrdiff_t), intent(in) :: subscripts(*)
        end function
    end interface

contains

    ! For particles%x, gfortran passes the address of the first particle instead of that of its x.
    ! Only the span in its own descriptor tells such a section from a row such as a(1, :).
    logical function is_component(array, element_bytes)
        type(*), intent(in) :: array(..)
        integer(c_size_t), intent(in) :: element_bytes
#ifdef __GFORTRAN__
        abstract interface
            integer(c_ptrdiff_t) function of_array(array)
                import
                type(*), intent(in) :: array(..)
            end function
        end interface
        procedure(of_array), pointer :: span_of
        call c_f_procpointer(c_funloc(span_in), span_of)
        is_component = .false.
        if (rank(array) > 0) is_component = span_of(array) /= element_bytes
#else
        is_component = .false.
#endif
    end function

    ! Since gfortran 8, the span follows the address, the offset and two words for the type.
    integer(c_ptrdiff_t) function span_in(descriptor)
        integer(c_ptrdiff_t), intent(in) :: descriptor(5)
        span_in = descriptor(5)
    end function

    ! Gives the view its extents and pitches. A dimension that continues the one before it joins
    ! it, so a(:, :, 2:5, 1, ::2) needs only rows.
    logical function is_view(part, view, stat, errmsg) result(ok)
        type(section), intent(in) :: part
        type(ferry_view), intent(out) :: view
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        integer(c_size_t) :: counts(3), pitches(3)
        integer :: level, d
        ok = .false.
        view = NO_VIEW
        counts = [part%element_bytes, 1_c_size_t, 1_c_size_t]
        pitches = [1, 0, 0]
        level = 1
        if (any(part%extents(:part%rank) == 0)) counts(1) = 0
        do d = 1, part%rank
            if (counts(1) == 0 .or. part%extents(d) == 1) cycle
            if (part%strides(d) < 0) then
                call refuse("the section runs backwards in dimension " // trim(decimal(d)), &
                            stat, errmsg)
                return
            end if
            if (part%strides(d) /= counts(level) * pitches(level)) then
                level = level + 1
                if (level > 3) then
                    call refuse("the section has gaps of a third size in dimension " // &
                                trim(decimal(d)) // ", but a view has only rows and slices", &
                                stat, errmsg)
                    return
                end if
                pitches(level) = part%strides(d)
            end if
            counts(level) = counts(level) * part%extents(d)
        end do
        view = ferry_view(c_null_ptr, 0, counts(1), counts(2), counts(3), pitches(2), pitches(3))
        ok = .true.
        if (present(stat)) stat = FERRY_OK
    end function

    pure logical function has_gaps(view)
        type(ferry_view), intent(in) :: view
        has_gaps = (view%height > 1 .and. view%row_pitch /= view%width) .or. &
                   (view%depth > 1 .and. view%slice_pitch /= view%width * view%height)
    end function

    ! C copies between views with gaps only if their extents are equal, but sections of one shape,
    ! such as a(1, :, :) and b(2:9, :, 1), have their gaps in different places. This cuts each view
    ! where the other has gaps. Views that it cannot match are left for C to refuse.
    pure subroutine conform(to, from)
        type(ferry_view), intent(inout) :: to, from
        integer(c_size_t) :: cuts(4), bytes, row, slice
        if (.not. (has_gaps(to) .and. has_gaps(from))) return
        cuts = [to%width, to%width * to%height, from%width, from%width * from%height]
        bytes = cuts(2) * to%depth
        if (bytes <= 0 .or. bytes /= cuts(4) * from%depth) return
        row = minval(cuts)
        slice = min(minval(cuts, cuts > row), bytes)
        if (any(cuts > slice .and. cuts < bytes) .or. mod(slice, row) /= 0) return
        to = recut(to)
        from = recut(from)
    contains
        pure type(ferry_view) function recut(view)
            type(ferry_view), intent(in) :: view
            recut = ferry_view(view%buffer, view%offset, row, slice / row, bytes / slice, &
                               distance(view, row), distance(view, slice), view%plain)
        end function
    end subroutine

    ! How far from a view's start the byte lies that would be at `packed` without the gaps.
    pure integer(c_size_t) function distance(view, packed)
        type(ferry_view), intent(in) :: view
        integer(c_size_t), intent(in) :: packed
        integer(c_size_t) :: rows
        rows = packed / view%width
        distance = mod(packed, view%width) + mod(rows, view%height) * view%row_pitch + &
                   rows / view%height * view%slice_pitch
    end function
end module
