/* A tensor beside a model that has no strides: just a list of where each element is. */
#ifndef FERRY_TESTS_TENSOR_SPECIMEN_H
#define FERRY_TESTS_TENSOR_SPECIMEN_H

#include "tensor_helpers.h"

#define MOST_AXES 6

typedef struct specimen {
    ferry_tensor *tensor;
    ferry_view area; /* all of the memory around it */
    ferry_dtype dtype;
    size_t ndim;
    int64_t shape[MOST_AXES];
    size_t *places; /* in bytes from the area's start, with the last axis fastest */
} specimen;

size_t element_count(const specimen *of);

/* Between an element's number in that order and its index along each axis. */
void index_of(const specimen *of, size_t number, int64_t index[MOST_AXES]);
size_t number_of(const specimen *of, const int64_t index[MOST_AXES]);

/* Room for the places of its shape, owned by the step. */
size_t *new_places(const specimen *of);

bool has_repeats(const specimen *of);

/* Whether some strides give its places, which is when NumPy reshapes without a copy. */
bool has_strides(const specimen *of);

/* Compares ferry_tensor_describe and ferry_tensor_view with the model. */
void check_specimen(const specimen *of);

#endif
