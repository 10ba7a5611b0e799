! Scales a matrix on the nearest GPU, or on the host without one, and saves it.
! Usage: ferry-fortran-example [DEVICE]

! The kernel, once for each backend.
module scaling
    use, intrinsic :: iso_c_binding
    use ferry, only: ferry_tile
    implicit none

    ! GPUs run whole blocks, so these check their index.
    character(*), parameter :: cuda_code = &
        'extern "C" __global__ void scale(float *x, int n, float factor) {' // &
        '    int i = blockIdx.x * blockDim.x + threadIdx.x;' // &
        '    if (i < n) x[i] *= factor;' // &
        '}'
    character(*), parameter :: opencl_code = &
        'kernel void scale(global float *x, int n, float factor) {' // &
        '    int i = get_global_id(0);' // &
        '    if (i < n) x[i] *= factor;' // &
        '}'

contains

    ! The host's threads each get a tile of the grid.
    recursive subroutine scale_on_host(tile, args) bind(c)
        type(ferry_tile), intent(in) :: tile
        type(c_ptr), intent(in) :: args(*)
        real(c_float), pointer :: x(:), factor
        integer(c_int), pointer :: n
        call c_f_pointer(args(2), n)
        call c_f_pointer(args(1), x, [n])
        call c_f_pointer(args(3), factor)
        associate (mine => x(tile%skipped(1) + 1:tile%last(1)))
            mine = factor * mine
        end associate
    end subroutine
end module

program example
    use, intrinsic :: iso_c_binding
    use ferry
    use scaling
    implicit none
    integer, parameter :: rows = 300, columns = 200
    character(64) :: selector = "auto"
    type(ferry_context) :: context
    type(ferry_device) :: device
    type(ferry_queue) :: queue
    type(ferry_buffer) :: matrix

    ! No call here has a `stat`, so a failure stops the program with its message.
    if (command_argument_count() > 0) call get_command_argument(1, selector)
    call ferry_context_create(context)
    call ferry_device_open(context, selector, device)
    call ferry_queue_create(device, queue)
    call ferry_buffer_create(context, [rows, columns], 0.0_c_float, matrix)

    call set_up()
    call scale_by(2.0_c_float)
    call save_to("scaled.bin")
    call check()

    call ferry_release(matrix)
    call ferry_release(queue)
    call ferry_release(device)
    call ferry_release(context)

contains

    ! A mapped buffer is an ordinary array until its lease is released.
    subroutine set_up()
        real(c_float), pointer :: a(:, :)
        type(ferry_lease) :: lease
        integer :: j
        nullify (a)
        call ferry_map(matrix, FERRY_WRITE, lease, a)
        do j = 1, columns
            a(:, j) = real(j, c_float)
        end do
        call ferry_release(lease)
    end subroutine

    ! The launch brings the matrix to the device. It is only queued, and outlives these handles.
    subroutine scale_by(factor)
        real(c_float), intent(in) :: factor
        type(ferry_program) :: code
        type(ferry_kernel) :: kernel
        call ferry_program_create(context, code, host=[ferry_host_kernel("scale", scale_on_host)], &
                                  cuda=cuda_code, opencl=opencl_code)
        call ferry_kernel_create(code, "scale", kernel)
        call ferry_launch(queue, kernel, ferry_grid(rows * columns), &
                          [ferry_inout(ferry_whole(matrix)), ferry_value(rows * columns), &
                           ferry_value(factor)])
        call ferry_release(kernel)
        call ferry_release(code)
    end subroutine

    ! From the device to a file, which appears whole or not at all.
    subroutine save_to(path)
        character(*), intent(in) :: path
        type(ferry_file) :: file
        call ferry_file_replace(context, path, file)
        call ferry_file_write(queue, file, ferry_whole(matrix))
        call ferry_file_commit(queue, file)
        call ferry_release(file)
        call ferry_wait(queue)
    end subroutine

    ! Only the last column comes back.
    subroutine check()
        real(c_float) :: column(rows)
        call ferry_copy_out(queue, column, ferry_section(matrix, [1, columns], [rows, columns]))
        if (any(nint(column) /= 2 * columns)) error stop "the last column is wrong"
        print '(a, f0.1)', "saved scaled.bin, whose last element is ", column(rows)
    end subroutine
end program
