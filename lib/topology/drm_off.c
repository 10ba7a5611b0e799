/* For a build without FERRY_WITH_DRM. hwloc still finds the GPUs. */
#include "topology/drm.h"

void drm_visit_gpus(bool ask_drivers, drm_visitor *visit, void *state)
{
    (void)ask_drivers, (void)visit, (void)state;
}
