/* Where a rank runs, and whether MPI can reach the memory there. */
#include "heat.h"

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

/* Binds this rank to CPUs beside a GPU, and opens that GPU unless another device is asked for. */
ferry_device *open_device(const char *asked)
{
    MPI_Comm machine;
    int rank, ranks;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &rank);
    MPI_Comm_size(machine, &ranks);
    MPI_Comm_free(&machine);

    ferry_plan *plan;
    ferry_context *context;
    ferry_device *device;
    check(ferry_place(rank, ranks, NULL, &plan));
    check(ferry_context_create(NULL, &context));
    check(
        ferry_device_open(context, asked ? asked : ferry_plan_rank(plan, rank)->selector, &device));
    ferry_context_release(context); /* the device keeps it */
    ferry_plan_release(plan);
    return device;
}

static bool mpi_can_reach(ferry_backend backend)
{
#ifdef OMPI_HAVE_MPI_EXT_CUDA
    if (backend == FERRY_BACKEND_CUDA)
        return MPIX_Query_cuda_support();
#endif
    return backend == FERRY_BACKEND_HOST;
}

bool use_device_halos(const ferry_hardware *hardware, halo_memory asked)
{
    bool reachable = mpi_can_reach(hardware->backend);
    if (asked == HALOS_DEVICE && !reachable)
        errx(EXIT_FAILURE, "this MPI cannot reach the memory of %s; use --halos host",
             hardware->selector);
    if (asked == HALOS_AUTO)
        return reachable && hardware->backend != FERRY_BACKEND_HOST;
    return asked == HALOS_DEVICE;
}
