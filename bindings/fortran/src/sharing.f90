! Device memory that several processes use.
module ferry_sharing
    use, intrinsic :: iso_c_binding
    use ferry_devices, only: ferry_device
    use ferry_errors
    implicit none
    private
    public :: ferry_device_alloc_shareable, ferry_memory_export, ferry_memory_import

    interface
        integer(c_int) function c_alloc_shareable(device, bytes, address) &
            bind(c, name="ferry_device_alloc_shareable")
            import
            type(c_ptr), value :: device
            integer(c_size_t), value :: bytes
            type(c_ptr), intent(inout) :: address
        end function
        integer(c_int) function c_export(address, descriptor) bind(c, name="ferry_memory_export")
            import
            type(c_ptr), value :: address
            integer(c_int), intent(inout) :: descriptor
        end function
        integer(c_int) function c_import(device, descriptor, bytes, address) &
            bind(c, name="ferry_memory_import")
            import
            type(c_ptr), value :: device
            integer(c_int), value :: descriptor
            integer(c_size_t), value :: bytes
            type(c_ptr), intent(inout) :: address
        end function
    end interface

contains

    subroutine ferry_device_alloc_shareable(device, bytes, address, stat, errmsg)
        type(ferry_device), intent(in) :: device
        integer(c_size_t), intent(in) :: bytes
        type(c_ptr), intent(out) :: address
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        address = c_null_ptr
        call report(c_alloc_shareable(device%handle, bytes, address), stat, errmsg)
    end subroutine

    subroutine ferry_memory_export(address, descriptor, stat, errmsg)
        type(c_ptr), intent(in) :: address
        integer, intent(out) :: descriptor
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        descriptor = -1
        call report(c_export(address, descriptor), stat, errmsg)
    end subroutine

    subroutine ferry_memory_import(device, descriptor, bytes, address, stat, errmsg)
        type(ferry_device), intent(in) :: device
        integer, intent(in) :: descriptor
        integer(c_size_t), intent(in) :: bytes
        type(c_ptr), intent(out) :: address
        integer, intent(out), optional :: stat
        character(*), intent(inout), optional :: errmsg
        address = c_null_ptr
        call report(c_import(device%handle, descriptor, bytes, address), stat, errmsg)
    end subroutine
end module
