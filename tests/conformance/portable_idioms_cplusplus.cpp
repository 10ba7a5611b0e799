#include <cmath>

#include "portable_idioms.h"

const portable_idioms cplusplus_idioms = IDIOMS_OF_THIS_FILE;
