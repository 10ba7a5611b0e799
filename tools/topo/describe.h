/* The wording that the tree, the tables and the picture share. Names in it are tamed. */
#ifndef TOOLS_TOPO_DESCRIBE_H
#define TOOLS_TOPO_DESCRIBE_H

#include "tools/phrase.h"

#include <ferry/topology.h>

/* "login1: 2 x AMD EPYC 7401", or empty if neither is known. */
phrase describe_machine(const ferry_machine *machine);

/* "48 cores, 96 CPUs, 8 NUMA nodes, 256 GiB, 4 GPUs, 1 NIC". */
phrase describe_totals(const ferry_machine *machine);

/* The vendor and the model, each once. */
phrase describe_model(const ferry_pci_device *device);

/* "PCIe 16 GT/s x8 (of 16 GT/s x16)", "PCIe 15.8 GB/s", or empty. */
phrase describe_link(const ferry_pci_device *device);

phrase describe_nodes(const unsigned *ids, size_t count);

/* The first of its names, or else its address. It is not tamed. */
const char *device_label(const ferry_pci_device *device);

/* "NVLink", "XGMI" or "Xe Link"; NULL for a path that is no link between GPUs. */
const char *gpu_link_name(ferry_path path);

#endif
