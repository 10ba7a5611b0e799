/* Compiles raw_solver.cu with NVRTC, and launches it on a stream or as a graph. */
#include "bench/raw_solver.h"

#include <cuda.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>

#define THREADS 512
#define BLOCKS_PER_MULTIPROCESSOR 2
#define SHARED_BYTES (THREADS / 32 * sizeof(double))

__asm__(".pushsection .rodata\nsolver_source: .incbin \"" SOLVER_PATH "\"\n.byte 0\n.popsection");
extern const char solver_source[] __attribute__((visibility("hidden")));

#define SYMBOLS(X)                 \
    X(cuDriverGetVersion)          \
    X(cuCtxGetDevice)              \
    X(cuDeviceGetAttribute)        \
    X(cuModuleLoadData)            \
    X(cuModuleGetFunction)         \
    X(cuModuleUnload)              \
    X(cuLaunchKernel)              \
    X(cuStreamBeginCapture)        \
    X(cuStreamEndCapture)          \
    X(cuGraphInstantiateWithFlags) \
    X(cuGraphDestroy)              \
    X(cuGraphLaunch)               \
    X(cuGraphExecDestroy)

#define COMPILER_SYMBOLS(X) \
    X(nvrtcCreateProgram)   \
    X(nvrtcCompileProgram)  \
    X(nvrtcGetCUBINSize)    \
    X(nvrtcGetCUBIN)        \
    X(nvrtcDestroyProgram)

static struct {
    SYMBOLS(RAW_DECLARE)
    COMPILER_SYMBOLS(RAW_DECLARE)
} api;

static bool load_cubin(raw_solver *self, nvrtcProgram program)
{
    size_t bytes = 0;
    if (!RAW_CALL(nvrtcGetCUBINSize, program, &bytes))
        return false;
    char *cubin = malloc(bytes);
    CUmodule module = NULL;
    bool loaded = cubin ? RAW_CALL(nvrtcGetCUBIN, program, cubin) &&
                              RAW_CALL(cuModuleLoadData, &module, cubin)
                        : bench_fail("out of memory");
    free(cubin);
    self->module = module;
    return loaded;
}

/* An NVRTC that does not know the GPU refuses the option, and then no module is loaded. */
static bool compile_with(raw_solver *self, void *library, const char *option)
{
    nvrtcProgram program = NULL;
    if (!(library COMPILER_SYMBOLS(RAW_LOAD)) ||
        !RAW_CALL(nvrtcCreateProgram, &program, solver_source, "raw_solver.cu", 0, NULL, NULL))
        return false;
    nvrtcResult result = api.nvrtcCompileProgram(program, 1, &option);
    bool worked = result == NVRTC_ERROR_INVALID_OPTION ||
                  (raw_succeeded("nvrtcCompileProgram", (int)result) && load_cubin(self, program));
    api.nvrtcDestroyProgram(&program);
    return worked;
}

/* The atomic sum of doubles came with compute capability 6. */
static bool compile(raw_solver *self, CUdevice gpu)
{
    int driver = 0, major = 0, minor = 0;
    if (!RAW_CALL(cuDriverGetVersion, &driver) ||
        !RAW_CALL(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                  gpu) ||
        !RAW_CALL(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, gpu))
        return false;
    char option[64];
    snprintf(option, sizeof option, "--gpu-architecture=sm_%d%d", major, minor);
    for (int toolkit = driver / 1000; major >= 6 && !self->module && toolkit >= RAW_OLDEST_TOOLKIT;
         toolkit--) {
        void *library = raw_toolkit_library("nvrtc", toolkit);
        if (library && !compile_with(self, library, option))
            return false;
    }
    return true;
}

static bool launch(const raw_solver *self, size_t kernel, void **args)
{
    return RAW_CALL(cuLaunchKernel, self->kernels[kernel], self->blocks, 1, 1, THREADS, 1, 1,
                    SHARED_BYTES, self->stream, args, NULL);
}

static bool launch_kernels(const raw_solver *self, size_t step)
{
    void *const *parts = self->parts;
    void *x = parts[SOLVER_X], *r = parts[SOLVER_R], *p = parts[SOLVER_P], *q = parts[SOLVER_Q];
    void *pq = parts[SOLVER_PQ], *rr = parts[SOLVER_RR + step % 2];
    void *next_rr = parts[SOLVER_NEXT_RR - step % 2];
    int edge = self->edge, count = edge * edge;
    return launch(self, 0, (void *[]){&q, &p, &edge, &pq, &next_rr}) &&
           launch(self, 1, (void *[]){&x, &r, &p, &q, &count, &rr, &pq, &next_rr}) &&
           launch(self, 2, (void *[]){&p, &r, &count, &rr, &next_rr, &pq});
}

static bool launch_graph(const raw_solver *self, size_t step)
{
    return RAW_CALL(cuGraphLaunch, self->graphs[step % 2], self->stream);
}

static bool capture(raw_solver *self, size_t step)
{
    if (!RAW_CALL(cuStreamBeginCapture, self->stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL))
        return false;
    bool launched = launch_kernels(self, step);
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    bool captured = RAW_CALL(cuStreamEndCapture, self->stream, &graph) && launched &&
                    RAW_CALL(cuGraphInstantiateWithFlags, &executable, graph, 0);
    if (graph)
        api.cuGraphDestroy(graph);
    self->graphs[step] = executable;
    return captured;
}

static bool prepare_launches(raw_solver *self, CUdevice gpu)
{
    static const char *const names[SOLVER_KERNELS] = {"apply", "advance", "turn"};
    int multiprocessors = 0;
    if (!RAW_CALL(cuDeviceGetAttribute, &multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
                  gpu))
        return false;
    int blocks = BLOCKS_PER_MULTIPROCESSOR * multiprocessors;
    self->blocks = (unsigned)(blocks < self->edge ? blocks : self->edge);
    for (size_t i = 0; i < SOLVER_KERNELS; i++) {
        CUfunction kernel = NULL;
        if (!RAW_CALL(cuModuleGetFunction, &kernel, self->module, names[i]))
            return false;
        self->kernels[i] = kernel;
    }
    return capture(self, 0) && capture(self, 1);
}

static bool load(raw_solver *self, bool *compiled)
{
    void *library = raw_library("libcuda.so.1");
    CUdevice gpu = 0;
    if (!(library SYMBOLS(RAW_LOAD)) || !RAW_CALL(cuCtxGetDevice, &gpu) || !compile(self, gpu))
        return false;
    *compiled = self->module != NULL;
    return !*compiled || prepare_launches(self, gpu);
}

static void unload(raw_solver *self)
{
    for (size_t i = 0; i < 2; i++)
        if (self->graphs[i])
            api.cuGraphExecDestroy(self->graphs[i]);
    if (self->module)
        api.cuModuleUnload(self->module);
}

const raw_solver_calls *const raw_cuda_solver = &(const raw_solver_calls){
    .load = load, .unload = unload, .launch_kernels = launch_kernels, .launch_graph = launch_graph};
