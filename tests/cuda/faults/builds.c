/* Builds under a failing driver: whose fault it is, and what is left behind. */
#include "../code.h"
#include "injection.h"

#include <stdlib.h>

static ferry_program *new_linked_program(void)
{
    const ferry_code step = {.name = "step.cu", .data = "__device__ int step() { return 2; }"};
    return new_program((ferry_source){
        .cuda = "__device__ int step();\n" ADVANCE_BY("step()"), .code = &step, .code_count = 1});
}

DOUBLE_TEST(builds, a_link_that_the_driver_fails_can_be_tried_again)
{
    const char *calls[] = {"cuLinkCreate", "cuLinkAddData", "cuLinkComplete", "cuModuleLoadDataEx"};
    ferry_program *program = new_linked_program();
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        fail_next(calls[i], PASSING_ERROR);
        GIVES(ferry_program_build(program, fixture.gpu), FERRY_DRIVER_ERROR);
        check_driver_error(calls[i], PASSING_ERROR);
        cr_assert_eq(calls_to("cuLinkDestroy"), i, "a linker is left after %s", calls[i]);
    }
    check_advances(fixture.queue, program, 2);
}

static void need_jit_link_double(void)
{
    if (CUDA_VERSION / 1000 != 13)
        cr_skip_test("the double of nvJitLink is that of CUDA 13, and these headers are not");
}

DOUBLE_TEST(builds, the_toolkit_links_what_is_too_new_for_the_driver)
{
    need_jit_link_double();
    fail_always("cuLinkAddData", CUDA_ERROR_NO_BINARY_FOR_GPU);
    check_advances(fixture.queue, new_linked_program(), 2);

    fail_always("cuLinkAddData", CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
    const ferry_code step = {.name = "step.cu", .data = "__device__ int step() { return 3; }"};
    ferry_source source = {.cuda = "__device__ int step();\n" ADVANCE_BY("step()"),
                           .code = &step,
                           .code_count = 1,
                           .cuda_options = "-arch=compute_75"};
    check_advances(fixture.queue, new_program(source), 3);
    source.cuda = "__device__ int nowhere_defined();\n" ADVANCE_BY("nowhere_defined()");
    check_build_fails(new_program(source), "nowhere_defined");
}

EARLY_DOUBLE_TEST(builds, a_gpu_that_the_newest_nvrtc_dropped_gets_machine_code_from_an_older)
{
    setenv("FERRY_DOUBLE_SM", "70", 1);
    open_fixture();
    ferry_program *program = new_cuda_program(ADVANCE_BY("1"), NULL);
    ferry_code binary;
    OK(ferry_program_binary(program, fixture.gpu, &binary));
    cr_assert_eq(binary.kind, FERRY_CODE_CUBIN);
    check_advances(fixture.queue, program, 1);
    check_advances(fixture.queue, new_cuda_program(ADVANCE_BY("1"), "-arch=sm_70"), 1);
}

EARLY_DOUBLE_TEST(builds, a_gpu_that_every_nvrtc_dropped_is_named)
{
    setenv("FERRY_DOUBLE_SM", "30", 1);
    open_fixture();
    GIVES(ferry_program_build(new_cuda_program(ADVANCE_BY("1"), NULL), fixture.gpu),
          FERRY_UNSUPPORTED);
    ERROR_SAYS("no longer compiles for a GPU of sm_30");
}

DOUBLE_TEST(builds, a_driver_without_its_compiler_is_not_the_codes_fault)
{
    fail_next("cuModuleLoadDataEx", CUDA_ERROR_JIT_COMPILER_NOT_FOUND);
    GIVES(ferry_program_build(new_cuda_program(ADVANCE_BY("1"), NULL), fixture.gpu),
          FERRY_DRIVER_ERROR);
}

DOUBLE_TEST(builds, refused_code_keeps_the_drivers_call_and_code)
{
    fail_next("cuModuleLoadDataEx", CUDA_ERROR_INVALID_PTX);
    GIVES(ferry_program_build(new_cuda_program(ADVANCE_BY("1"), NULL), fixture.gpu),
          FERRY_BUILD_FAILED);
    check_driver_error("cuModuleLoadDataEx", CUDA_ERROR_INVALID_PTX);
}

LOSS_TEST(builds, nothing_is_compiled_for_a_lost_gpu)
{
    OK(fail_assertion(fixture.queue, new_buffer(KIB), NULL));
    GIVES(ferry_queue_wait(fixture.queue), FERRY_DEVICE_ASSERT);
    GIVES(ferry_program_build(new_linked_program(), fixture.gpu), FERRY_DEVICE_ASSERT);
    cr_assert_eq(calls_to("cuLinkCreate"), 0);
}
