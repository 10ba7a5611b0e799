#include "simulation.h"

#include "shell.h"

#include <stdio.h>
#include <stdlib.h>

#define MACHINE_FILE "server.xml"
#define END "</object>\n"

/* Leaves the tag open for more attributes. */
static void begin(FILE *xml, const char *type, unsigned index, unsigned cpus, unsigned nodes)
{
    fprintf(xml,
            "<object type=\"%s\" os_index=\"%u\" cpuset=\"0x%x\" complete_cpuset=\"0x%x\" "
            "nodeset=\"0x%x\" complete_nodeset=\"0x%x\"",
            type, index, cpus, cpus, nodes, nodes);
}

static unsigned span(unsigned first, unsigned count)
{
    return ((1U << count) - 1) << first;
}

static void write_link(FILE *xml, unsigned lanes, unsigned speed)
{
    fprintf(xml,
            "<info name=\"FerryLinkSpeed\" value=\"%u\"/>\n"
            "<info name=\"FerryLinkMaxSpeed\" value=\"32\"/>\n"
            "<info name=\"FerryLinkWidth\" value=\"%u\"/>\n"
            "<info name=\"FerryLinkMaxWidth\" value=\"16\"/>\n",
            speed ? speed : 32, lanes ? lanes : 16);
}

static void begin_device(FILE *xml, unsigned bus, const char *kind)
{
    fprintf(xml,
            "<object type=\"PCIDev\" pci_busid=\"0000:%02x:00.0\" pci_type=\"%s [0000:0000] 00\" "
            "pci_link_speed=\"0\">\n",
            bus, kind);
}

static void write_gpu(FILE *xml, const server *shape, unsigned bus, unsigned number)
{
    static const char *const kinds[] = {[VENDOR_NVIDIA] = "0302 [10de:2330]",
                                        [VENDOR_AMD] = "0380 [1002:740f]",
                                        [VENDOR_INTEL] = "0380 [8086:0bda]"};
    begin_device(xml, bus, kinds[shape->vendor]);
    if (!shape->links_unknown)
        write_link(xml, number ? 0 : shape->gpu_0_lanes, number ? 0 : shape->gpu_0_speed);
    if (shape->uuids)
        fprintf(xml,
                "<object type=\"OSDev\" name=\"nvml%u\" subtype=\"NVML\" osdev_type=\"1\">\n"
                "<info name=\"NVIDIAUUID\" value=\"" UUID_STEM "%u\"/>\n" END,
                number, number);
    fputs(END, xml);
}

static void write_devices(FILE *xml, const server *shape, unsigned package)
{
    unsigned bus = 0x10 * (package + 1);
    fprintf(xml,
            "<object type=\"Bridge\" bridge_type=\"0-1\" depth=\"0\" "
            "bridge_pci=\"0000:[%02x-%02x]\">\n",
            bus, bus + 3);
    write_gpu(xml, shape, bus + 1, 2 * package);
    write_gpu(xml, shape, bus + 2, 2 * package + 1);
    begin_device(xml, bus + 3, "0207 [15b3:1021]");
    fprintf(xml, "<object type=\"OSDev\" name=\"mlx5_%u\" osdev_type=\"3\"/>\n" END END, package);
}

static void write_package(FILE *xml, const server *shape, unsigned package)
{
    unsigned cores = shape->plain_cores ? shape->plain_cores : 4,
             threads = shape->plain_cores ? 1 : 2;
    unsigned cpus = span(package * cores * threads, cores * threads), node = 1U << package;
    begin(xml, "Package", package, cpus, node);
    fputs(">\n", xml);
    begin(xml, "NUMANode", package, cpus, node);
    fputs(" local_memory=\"68719476736\"/>\n", xml);
    for (unsigned core = package * cores; core < (package + 1) * cores; core++) {
        begin(xml, "Core", core, span(core * threads, threads), node);
        fputs(">\n", xml);
        for (unsigned cpu = core * threads; cpu < (core + 1) * threads; cpu++) {
            begin(xml, "PU", cpu, 1U << cpu, node);
            fputs("/>\n", xml);
        }
        fputs(END, xml);
    }
    if (!shape->gpus_unplaced)
        write_devices(xml, shape, package);
    fputs(END, xml);
}

void simulate(server shape)
{
    unsigned cpus = span(0, shape.plain_cores ? 2 * shape.plain_cores : 16), nodes = span(0, 2);
    FILE *xml = fopen(MACHINE_FILE, "w");
    cr_assert_not_null(xml);
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
          "<!DOCTYPE topology SYSTEM \"hwloc2.dtd\">\n<topology version=\"2.0\">\n",
          xml);
    begin(xml, "Machine", 0, cpus, nodes);
    fprintf(xml, " allowed_cpuset=\"0x%x\" allowed_nodeset=\"0x%x\">\n",
            shape.allowed_cpus ? shape.allowed_cpus : cpus,
            shape.allowed_nodes ? shape.allowed_nodes : nodes);
    for (unsigned package = 0; package < 2; package++)
        write_package(xml, &shape, package);
    for (unsigned package = 0; shape.gpus_unplaced && package < 2; package++)
        write_devices(xml, &shape, package);
    fputs(END "</topology>\n", xml);
    cr_assert_eq(fclose(xml), 0);

    setenv("HWLOC_XMLFILE", MACHINE_FILE, 1);
    /* A real driver would tell of the real GPUs. */
    setenv("FERRY_BACKENDS", "host", 1);
}

void simulate_in_place(server shape)
{
    if (shell("taskset -c 0 true && taskset -c 1 true")->status != 0)
        cr_skip_test("taskset cannot bind to CPUs 0 and 1");
    simulate(shape);
    setenv("HWLOC_THISSYSTEM", "1", 1);
}

void simulate_sysfs(const char *synthetic)
{
    char *here = realpath(".", NULL);
    setenv("HWLOC_FSROOT", here, 1);
    free(here);
    setenv("HWLOC_COMPONENTS", "synthetic,stop", 1);
    setenv("HWLOC_SYNTHETIC", synthetic, 1);
    setenv("HWLOC_THISSYSTEM", "1", 1);
}

void add_sysfs_gpu(const char *pci, const char *vendor, int node)
{
    expect_success(shell("d=sys/bus/pci/devices/%s; mkdir -p $d; cd $d; echo 0x030200 >class; "
                         "echo %s >vendor; echo 0x20b0 >device; echo %d >numa_node; "
                         "echo '2.5 GT/s PCIe' >current_link_speed; echo 8 >current_link_width",
                         pci, vendor, node));
}
