! One module of typed.inc for each type of element. Their generic names merge in `ferry`.

! What typed.inc builds on.
module ferry_untyped
    use, intrinsic :: iso_c_binding
    use ferry_buffers, only: ferry_buffer, ferry_whole, has_bounds, move_into, set_bounds, &
                             wrap_bytes => ferry_buffer_wrap
    use ferry_copies, only: c_fill, copy_array
    use ferry_devices, only: ferry_device
    use ferry_errors, only: refuse, report, succeeded
    use ferry_launches, only: ferry_arg, number_from, variable_at => ferry_variable
    use ferry_layouts
    use ferry_leases, only: ferry_lease, ferry_lease_pointer, ferry_map_bytes
    use ferry_pointers, only: allocate_on_device => ferry_device_alloc, &
                              allocate_on_host => ferry_host_alloc, copy_views => ferry_memcpy, &
                              free_address => ferry_free, free_address_after => ferry_free_after, &
                              pin_bytes => ferry_host_pin, unpin_bytes => ferry_host_unpin
    use ferry_queues, only: ferry_event, ferry_queue, slot_of
    use ferry_sections
    use ferry_structs, only: ferry_numa_options, ferry_view
    implicit none
end module

module ferry_int8
#define ELEMENT integer(c_int8_t)
#include "typed.inc"
#undef ELEMENT
end module

module ferry_int16
#define ELEMENT integer(c_int16_t)
#include "typed.inc"
#undef ELEMENT
end module

module ferry_int32
#define ELEMENT integer(c_int32_t)
#include "typed.inc"
#undef ELEMENT
end module

module ferry_int64
#define ELEMENT integer(c_int64_t)
#include "typed.inc"
#undef ELEMENT
end module

module ferry_real32
#define ELEMENT real(c_float)
#include "typed.inc"
#undef ELEMENT
end module

module ferry_real64
#define ELEMENT real(c_double)
#include "typed.inc"
#undef ELEMENT
end module

module ferry_complex32
#define ELEMENT complex(c_float_complex)
#include "typed.inc"
#undef ELEMENT
end module

module ferry_complex64
#define ELEMENT complex(c_double_complex)
#include "typed.inc"
#undef ELEMENT
end module
