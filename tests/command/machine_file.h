/*
 * Writes hwloc XML for a server with two packages. Each has a NUMA node of 64 GiB, four cores of
 * two CPUs, two GPUs, a NIC and a disk. Package 0 has CPUs 0-7.
 */
#ifndef TESTS_COMMAND_MACHINE_FILE_H
#define TESTS_COMMAND_MACHINE_FILE_H

#include <stdbool.h>

#define MACHINE "machine.xml"

typedef struct machine_traits {
    const char *name;    /* of the host, its CPUs and all its devices, as it stands in the XML */
    const char *version; /* of the format */
    bool linked;         /* NVLink joins the two GPUs of each package */
    bool chained;        /* and also GPUs 1 and 2 */
    bool unplaced;       /* the devices belong to no package */
    bool restricted;     /* only package 0 is allowed */
    bool without_gpus;
    bool detailed; /* all that a kernel and a driver can tell of a device is known */
} machine_traits;

/* Writes MACHINE. Its text lasts until the next call. */
const char *write_machine(machine_traits traits);

/* The text lasts until the next call. */
const char *read_text(const char *path);

/* UTF-8 without control characters, and no line wider than `columns`. */
void expect_plain_text(const char *text, unsigned columns);

/* Well-formed, and with no element or reference that a picture should not have. */
void expect_svg(const char *text);

unsigned count_mentions(const char *text, const char *part);

#endif
