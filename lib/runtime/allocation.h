/* Memory that the program holds by a plain pointer, and pins on memory of its own. */
#ifndef FERRY_RUNTIME_ALLOCATION_H
#define FERRY_RUNTIME_ALLOCATION_H

#include "runtime/context.h"

/* Gives a pointer to a memory object of the program's, which the backend retains until it is freed.
 */
ferry_status allocation_adopt(site *where, void *handle, void **pointer);

#endif
