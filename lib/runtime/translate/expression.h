/* Reads expressions and initializers, and gives each as C that CUDA and OpenCL share. */
#ifndef FERRY_RUNTIME_TRANSLATE_EXPRESSION_H
#define FERRY_RUNTIME_TRANSLATE_EXPRESSION_H

#include "runtime/translate/type.h"

/* An expression with its commas. */
const char *parse_expression(translator *t);

/* One that ends at a comma, such as an array's length. */
const char *parse_number(translator *t);

/* An expression that is converted to the type, as it is when it is returned. */
const char *parse_result(translator *t, const c_type *type);

/* An expression or a list in braces, for a variable of the type. */
const char *parse_initializer(translator *t, const c_type *type);

#endif
