#ifndef FERRY_TOPOLOGY_DRM_H
#define FERRY_TOPOLOGY_DRM_H

#include "topology/pci.h"

/* Finds the device's render node, without opening it. Having none is normal. */
bool drm_render_node(pci_address address, char *path, size_t capacity);

#endif
