/*
 * The poison for a portable kernel. A faulty kernel uses it as an index, a loop's bound or a
 * divisor, so the first rounds have numbers that are harmless as those. A kernel meets the later
 * ones only if none of its results depended on the earlier.
 */
#ifndef FERRY_RUNTIME_CHECK_POISON_H
#define FERRY_RUNTIME_CHECK_POISON_H

#include "runtime/check/element.h"

/* Each member differs between the first two. */
#define POISON_ROUNDS 4

/* The magnitude of the number at `at`, or 0 if it is not finite. */
double poison_magnitude(const element_member *member, const uint8_t *at);

/*
 * Writes one element, for an output or for what lies outside a view. The latter goes just beyond
 * `largest`, which has the greatest magnitude of each member within the view.
 */
void poison_element(uint8_t *to, const element_layout *layout, unsigned round, bool is_output,
                    const double *largest);

#endif
