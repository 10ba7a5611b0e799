/* Reads from a mapping give a file's bytes or decline, also after the file has shrunk. */
#include "file/file_mapping.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

Test(file_mapping, declines_bytes_that_the_file_has_lost)
{
    size_t page = page_size(), bytes = 3 * page, kept = page + 10;
    char *contents = malloc(bytes), *seen = calloc(1, bytes);
    for (size_t i = 0; i < bytes; i++)
        contents[i] = (char)(i % 251 + 1);
    open_file file;
    cr_assert_eq(open_file_init(&file, memfd_create("mapped", 0), "mapped"), FERRY_OK);
    cr_assert_eq(file_mapping_open(&file).bytes, 0);
    cr_assert_eq(write(file.cached, contents, bytes), (ssize_t)bytes);

    file_mapping mapping = file_mapping_open(&file);
    if (!file_mapping_read(&mapping, seen, 1, bytes - 1) && errno == EINVAL)
        cr_skip_test("Linux before 5.14 cannot populate a mapping");
    cr_assert_arr_eq(seen, contents + 1, bytes - 1);
    cr_assert_not(file_mapping_read(&mapping, seen, 1, bytes));

    cr_assert_eq(ftruncate(file.cached, (off_t)kept), 0);
    cr_assert(file_mapping_read(&mapping, seen, 0, kept));
    cr_assert_arr_eq(seen, contents, kept);
    cr_assert_not(file_mapping_read(&mapping, seen, 0, kept + 1));
    cr_assert_not(file_mapping_read(&mapping, seen, 2 * page, 1));
    file_mapping_close(&mapping);
    open_file_close(&file);
    free(contents);
    free(seen);
}

static size_t resident_bytes(void)
{
    FILE *statm = fopen("/proc/self/statm", "r");
    char line[200], *second = NULL;
    cr_assert(statm && fgets(line, sizeof line, statm) && (second = strchr(line, ' ')));
    fclose(statm);
    return strtoul(second, NULL, 10) * page_size();
}

Test(file_mapping, a_long_read_keeps_little_mapped)
{
    const size_t bytes = 320 * MIB, step = 3 * MIB + 8;
    char *seen = malloc(step);
    open_file file;
    cr_assert_eq(open_file_init(&file, memfd_create("mapped", 0), "mapped"), FERRY_OK);
    cr_assert_eq(ftruncate(file.cached, (off_t)bytes), 0);
    file_mapping mapping = file_mapping_open(&file);
    size_t before = resident_bytes();
    for (size_t at = 0; at + step <= bytes; at += step) {
        cr_assert_eq(pwrite(file.cached, &at, sizeof at, (off_t)at), (ssize_t)sizeof at);
        if (!file_mapping_read(&mapping, seen, at, step) && errno == EINVAL)
            cr_skip_test("Linux before 5.14 cannot populate a mapping");
        cr_assert_arr_eq(seen, &at, sizeof at);
    }
    cr_assert_lt(resident_bytes(), before + bytes / 2);
    file_mapping_close(&mapping);
    open_file_close(&file);
    free(seen);
}
