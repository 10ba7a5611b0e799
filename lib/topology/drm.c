#include "topology/drm.h"

#include "base/util.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
#include <xf86drm.h>

static const char *node_of(const drmDevice *device, int kind)
{
    return device->available_nodes & (1 << kind) ? device->nodes[kind] : NULL;
}

static drmVersionPtr ask_driver(const char *node)
{
    int descriptor = open(node, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    drmVersionPtr answer = drmGetVersion(descriptor);
    close(descriptor);
    return answer;
}

static void visit_device(const drmDevice *device, bool ask, drm_visitor *visit, void *state)
{
    drm_gpu gpu = {.card = node_of(device, DRM_NODE_PRIMARY),
                   .render_node = node_of(device, DRM_NODE_RENDER)};
    if (device->bustype != DRM_BUS_PCI || (!gpu.card && !gpu.render_node))
        return;
    const drmPciBusInfo *bus = device->businfo.pci;
    gpu.address = (pci_address){bus->domain, bus->bus, bus->dev, bus->func};

    /* Opening a card can take the display from whoever is about to open it. */
    drmVersionPtr answer = ask && gpu.render_node ? ask_driver(gpu.render_node) : NULL;
    char version[48];
    if (answer) {
        snprintf(version, sizeof version, "%d.%d.%d", answer->version_major, answer->version_minor,
                 answer->version_patchlevel);
        gpu.driver = answer->name;
        gpu.version = version;
    }
    visit(&gpu, state);
    drmFreeVersion(answer);
}

void drm_visit_gpus(bool ask_drivers, drm_visitor *visit, void *state)
{
    drmDevicePtr devices[256];
    int count = drmGetDevices2(0, devices, (int)COUNT_OF(devices));
    for (int i = 0; i < count; i++)
        visit_device(devices[i], ask_drivers, visit, state);
    if (count > 0)
        drmFreeDevices(devices, count);
}
