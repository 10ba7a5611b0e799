#include "folder.h"

#include "report.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char folder[PATH_MAX];

void folder_enter(void)
{
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/ferry-faults-XXXXXX", parent ? parent : "/tmp");
    if (!mkdtemp(folder) || chdir(folder) || !getcwd(folder, sizeof folder))
        complain("cannot make %s: %s", folder, strerror(errno));
}

static size_t visit_entries(bool removes)
{
    DIR *listing = opendir(folder);
    if (!listing)
        complain("cannot list %s: %s", folder, strerror(errno));
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        count++;
        if (removes)
            unlinkat(dirfd(listing), entry->d_name, 0);
    }
    closedir(listing);
    return count;
}

void folder_empty(void)
{
    visit_entries(true);
}

size_t folder_count(void)
{
    return visit_entries(false);
}

void folder_remove(void)
{
    folder_empty();
    rmdir(folder);
}

void file_put(const char *path, const void *bytes, size_t count)
{
    FILE *file = fopen(path, "we");
    if (!file || fwrite(bytes, 1, count, file) != count || fclose(file))
        complain("cannot write %s: %s", path, strerror(errno));
}

size_t file_get(const char *path, void *bytes, size_t most)
{
    FILE *file = fopen(path, "re");
    if (!file)
        complain("cannot read %s: %s", path, strerror(errno));
    size_t count = fread(bytes, 1, most, file);
    fclose(file);
    return count;
}
