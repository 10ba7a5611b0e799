! How a copy of plain memory would go, and why.
module ferry_routes
    use, intrinsic :: iso_c_binding
    use ferry_batches, only: conformed
    use ferry_conversions, only: from_c
    use ferry_errors
    use ferry_queues, only: ferry_queue
    use ferry_structs, only: c_route_info, ferry_piece
    implicit none
    private
    public :: ferry_memcpy_route, ferry_batch_route

    ! `name` is that of the route.
    type, public :: ferry_route_info
        integer :: route = 0, engine = 0
        character(:), allocatable :: name, reason
    end type

    interface
        integer(c_int) function c_memcpy_route(queue, to, from, bytes, info) &
            bind(c, name="ferry_memcpy_route")
            import
            type(c_ptr), value :: queue, to, from
            integer(c_size_t), value :: bytes
            type(c_route_info), intent(inout) :: info
        end function
        integer(c_int) function c_batch_route(queue, pieces, count, info) &
            bind(c, name="ferry_batch_route")
            import
            type(c_ptr), value :: queue
            type(ferry_piece), intent(in) :: pieces(*)
            integer(c_size_t), value :: count
            type(c_route_info), intent(inout) :: info
        end function
        type(c_ptr) function c_route_name(route) bind(c, name="ferry_route_name")
            import
            integer(c_int), value :: route
        end function
    end interface

contains

    subroutine describe(found, info)
        type(c_route_info), intent(in) :: found
        type(ferry_route_info), intent(inout) :: info
        info%route = found%route
        info%engine = found%engine
        call from_c(c_route_name(found%route), info%name)
        call from_c(found%reason, info%reason)
    end subroutine

    subroutine ferry_memcpy_route(queue, to, from, bytes, info, stat, errmsg)
        type(ferry_queue), intent(in) :: queue
        type(c_ptr), intent(in) :: to, from
        integer(c_size_t), intent(in) :: bytes
        type(ferry_route_info), intent(out) :: info
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_route_info) :: found
        found%size = c_sizeof(found)
        call report(c_memcpy_route(queue%handle, to, from, bytes, found), stat, errmsg)
        if (succeeded(stat)) call describe(found, info)
    end subroutine

    subroutine ferry_batch_route(queue, pieces, info, stat, errmsg)
        type(ferry_queue), intent(in) :: queue
        type(ferry_piece), intent(in) :: pieces(:)
        type(ferry_route_info), intent(out) :: info
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        type(c_route_info) :: found
        found%size = c_sizeof(found)
        call report(c_batch_route(queue%handle, conformed(pieces), size(pieces, kind=c_size_t), &
                                  found), stat, errmsg)
        if (succeeded(stat)) call describe(found, info)
    end subroutine
end module
