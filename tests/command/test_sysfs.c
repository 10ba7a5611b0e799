/* What ferry reads from the kernel itself, on a made-up sysfs beside hwloc's synthetic machine. */
#include "shell.h"
#include "simulation.h"

#include <stdlib.h>

static void prepare(void)
{
    prepare_shell();
    simulate_sysfs("pack:2 numa:1 core:1 pu:1");
    setenv("FERRY_BACKENDS", "host", 1);
}

TestSuite(sysfs, .init = prepare, .fini = leave_scratch, .timeout = 600);

Test(sysfs, a_gpu_in_a_domain_that_hwloc_drops_is_found_and_exported)
{
    add_sysfs_gpu("10001:02:00.0", "0x10de", 1);
    const char *show = "--json | tr -d ' \\n' | grep -o '\"gpus\":.*\"nics\"'";
    const char *gpus = expect_success(shell("ferry topo --export m.xml %s | tee live", show))->out;
    expect_mention(gpus, "\"pci\":\"10001:02:00.0\"");
    expect_mention(gpus, "\"numa_nodes\":[1],\"cpus\":\"1\",\"locality\":\"known\"");
    expect_mention(gpus, "\"speed\":2.5");
    expect_success(shell("ferry topo --input m.xml %s | cmp - live", show));
}

Test(sysfs, rocm_counts_the_gpus_that_it_may_open_in_the_kernels_order)
{
    static const struct {
        unsigned bus, minor, simds;
    } nodes[] = {{0, 0, 0}, {3, 130, 8}, {2, 129, 8}, {1, 128, 8}}; /* the first is a CPU */
    add_sysfs_gpu("0000:01:00.0", "0x1002", 0);
    add_sysfs_gpu("0000:02:00.0", "0x1002", 1);
    for (unsigned i = 0; i < 4; i++)
        expect_success(
            shell("d=sys/class/kfd/kfd/topology/nodes/%u; mkdir -p $d; printf 'simd_count %u\\n"
                  "location_id %u\\ndomain 0\\ndrm_render_minor %u\\n' >$d/properties",
                  i, nodes[i].simds, nodes[i].bus << 8, nodes[i].minor));
    expect_success(shell("mkdir -p dev/dri; touch dev/dri/renderD128 dev/dri/renderD129"));
    expect_line(shell("ferry run -n 2 --rank 0 sh -c 'echo $FERRY_GPUS $ROCR_VISIBLE_DEVICES'"),
                "0000:01:00.0 1");
}
