#include "drivers.h"

#include <string.h>

word driver_forward(const driver_call *call, const word *arguments)
{
    const word *w = arguments;
    return call->real(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11],
                      w[12], w[13]);
}

bool driver_call_is(const driver_call *call, const char *const *parts)
{
    while (*parts && !strstr(call->name, *parts))
        parts++;
    return *parts != NULL;
}

bool driver_repeats_poll(const driver_call *call)
{
    static const char *const polls[] = {"cuEventQuery", "clGetEventInfo", NULL};
    static _Thread_local const driver_call *previous;
    bool repeats = driver_call_is(call, polls) && call == previous;
    previous = call;
    return repeats;
}

static driver_call *find(driver_call *const *calls, const char *symbol)
{
    while (*calls && strcmp((*calls)->symbol, symbol) != 0)
        calls++;
    return *calls;
}

WRAP(dlsym, void *, void *library, const char *symbol)
{
    void *address = REAL(dlsym)(library, symbol);
    driver_call *call = find(opencl_calls, symbol);
#ifdef FAULTS_WITH_CUDA
    if (!call && (call = find(cuda_calls, symbol)))
        cuda_note_library(library);
#endif
    if (!address || !call)
        return address;
    call->real = address;
    return call->relay;
}

#ifndef FAULTS_WITH_CUDA
long cuda_count_objects(void)
{
    return 0;
}
#endif
