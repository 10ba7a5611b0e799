/* The checks of ferry doctor, and the list of findings that they add to. */
#ifndef TOOLS_DOCTOR_CHECKS_H
#define TOOLS_DOCTOR_CHECKS_H

#include <ferry/topology.h>
#include <jansson.h>

typedef enum verdict {
    VERDICT_OK,
    VERDICT_INFO,    /* worth knowing, and often as it should be */
    VERDICT_WARNING, /* it costs speed, or a device */
} verdict;

typedef struct finding {
    const char *name;
    verdict status;
    const char *remedy; /* NULL only if all is well */
} finding;

/* Start with an empty array. It becomes NULL if memory runs out. */
typedef struct checkup {
    json_t *findings;
} checkup;

/* The format gives the finding's detail. */
void add_finding(checkup *self, finding found, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Prints and consumes the findings. */
bool print_checkup(checkup *self, bool json);

/* These two return false after reporting that they could not look. */
bool check_backends(checkup *self, ferry_context *context, const ferry_machine *machine);
bool check_io_uring(checkup *self, ferry_context *context);

void check_memlock(checkup *self, ferry_context *context);
void check_numa_policy(checkup *self, const ferry_machine *machine);
void check_huge_pages(checkup *self);
void check_direct_io(checkup *self, ferry_context *context);
void check_udmabuf(checkup *self, ferry_context *context);

void check_peers(checkup *self, ferry_context *context);
void check_links(checkup *self, const ferry_machine *machine);
void check_locality(checkup *self, const ferry_machine *machine);
void check_binding(checkup *self, const ferry_machine *machine);

#endif
