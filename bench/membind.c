#include "bench/membind.h"

#include <errno.h>
#include <linux/mempolicy.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MASK_LIMIT (MEMBIND_MAX_NODES + 1ul) /* the kernel takes one bit less than it is told */

bool membind_save(membind_policy *policy)
{
    return syscall(SYS_get_mempolicy, &policy->mode, policy->nodes, MASK_LIMIT, NULL, 0ul) == 0;
}

bool membind_restore(const membind_policy *policy)
{
    return syscall(SYS_set_mempolicy, policy->mode, policy->nodes, MASK_LIMIT) == 0;
}

/* Not MPOL_BIND, under which a full node has the kernel kill a process. */
bool membind_prefer(unsigned node)
{
    if (node >= MEMBIND_MAX_NODES) {
        errno = EINVAL;
        return false;
    }
    membind_policy policy = {.mode = MPOL_PREFERRED};
    policy.nodes[node / MEMBIND_WORD_BITS] = 1ul << node % MEMBIND_WORD_BITS;
    return membind_restore(&policy);
}

bool membind_accepts(unsigned node)
{
    membind_policy before = {0};
    return membind_save(&before) && membind_prefer(node) && membind_restore(&before);
}
