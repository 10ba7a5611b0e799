/* The GPUs on PCI that have a node in /dev/dri, as libdrm sees them. */
#ifndef FERRY_TOPOLOGY_DRM_H
#define FERRY_TOPOLOGY_DRM_H

#include "topology/pci.h"

/* Its strings last for one visit. */
typedef struct drm_gpu {
    pci_address address;            /* with the domain cut to 16 bits */
    const char *card, *render_node; /* paths; one may be NULL */
    const char *driver, *version;   /* NULL unless the render node was asked, and answered */
} drm_gpu;

typedef void drm_visitor(const drm_gpu *gpu, void *state);

void drm_visit_gpus(bool ask_drivers, drm_visitor *visit, void *state);

#endif
