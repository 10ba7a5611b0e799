#include "topology/drm.h"

#include "base/util.h"

#include <stdio.h>
#include <xf86drm.h>

static bool renders_at(const drmDevice *device, pci_address address)
{
    if (device->bustype != DRM_BUS_PCI || !(device->available_nodes & (1 << DRM_NODE_RENDER)))
        return false;
    const drmPciBusInfo *bus = device->businfo.pci;
    return bus->domain == address.domain && bus->bus == address.bus && bus->dev == address.device &&
           bus->func == address.function;
}

bool drm_render_node(pci_address address, char *path, size_t capacity)
{
    drmDevicePtr devices[256];
    int count = drmGetDevices2(0, devices, (int)COUNT_OF(devices));
    if (count <= 0)
        return false;
    bool found = false;
    for (int i = 0; i < count && !found; i++) {
        found = renders_at(devices[i], address);
        if (found)
            snprintf(path, capacity, "%s", devices[i]->nodes[DRM_NODE_RENDER]);
    }
    drmFreeDevices(devices, count);
    return found;
}
