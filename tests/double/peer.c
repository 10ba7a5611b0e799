#include "peer.h"

#include "context.h"

#include <stdlib.h>
#include <string.h>

enum link {
    LINK_NONE,
    LINK_PCIE,
    LINK_NVLINK,
};

static enum link links[MAX_GPUS][MAX_GPUS];

static bool is_ordinal(char digit)
{
    return digit >= '0' && digit < '0' + MAX_GPUS;
}

static bool starts_with_pair(const char *text)
{
    return strcspn(text, ",") == 3 && is_ordinal(text[0]) && strchr("-=", text[1]) &&
           is_ordinal(text[2]) && text[0] != text[2];
}

void peers_init(void)
{
    for (const char *pair = getenv("FERRY_DOUBLE_PEERS"); pair && *pair; pair += pair[3] ? 4 : 3) {
        if (!starts_with_pair(pair))
            abort_with("FERRY_DOUBLE_PEERS has \"%s\" where a pair such as 0-1 or 0=1 belongs",
                       pair);
        int a = pair[0] - '0', b = pair[2] - '0';
        links[a][b] = links[b][a] = pair[1] == '=' ? LINK_NVLINK : LINK_PCIE;
    }
}

bool peers_reach(int user, int holder)
{
    return user == holder || links[user][holder] != LINK_NONE;
}

CUresult cuDeviceCanAccessPeer(int *canAccessPeer, CUdevice dev, CUdevice peerDev)
{
    ENTER(NEEDS_INIT);
    if (!gpu_find(dev) || !gpu_find(peerDev))
        return CUDA_ERROR_INVALID_DEVICE;
    *canAccessPeer = links[dev][peerDev] != LINK_NONE;
    return CUDA_SUCCESS;
}

static int link_attribute(enum link link, CUdevice_P2PAttribute attribute)
{
    switch (attribute) {
    case CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED:
        return link != LINK_NONE;
    case CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED:
        return link == LINK_NVLINK;
    case CU_DEVICE_P2P_ATTRIBUTE_PERFORMANCE_RANK:
        return link == LINK_PCIE; /* lower is better */
    default:
        abort_with("peer attribute %d is not modelled", (int)attribute);
    }
}

CUresult cuDeviceGetP2PAttribute(int *value, CUdevice_P2PAttribute attrib, CUdevice srcDevice,
                                 CUdevice dstDevice)
{
    ENTER(NEEDS_INIT);
    if (!gpu_find(srcDevice) || !gpu_find(dstDevice) || srcDevice == dstDevice)
        return CUDA_ERROR_INVALID_DEVICE;
    if (!value)
        return CUDA_ERROR_INVALID_VALUE;
    *value = link_attribute(links[srcDevice][dstDevice], attrib);
    return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peerContext, unsigned Flags)
{
    ENTER(NEEDS_CONTEXT);
    CUcontext context = context_current();
    if (Flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (!context_is_alive(peerContext) || peerContext == context)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (links[context->gpu->ordinal][peerContext->gpu->ordinal] == LINK_NONE)
        return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    if (context_reaches(context, peerContext))
        return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    TRY(context_status(peerContext));
    context_add_peer(context, peerContext);
    return CUDA_SUCCESS;
}
