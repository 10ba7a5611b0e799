/* Saves runs in a directory that other ranks and machines may write to at the same time. */
#include "tools/bench/labels.h"
#include "tools/bench/outputs.h"
#include "tools/json.h"
#include "tools/save.h"
#include "tools/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

bool prepare_directory(const char *directory)
{
    struct stat facts;
    if ((mkdir(directory, 0777) != 0 && errno != EEXIST) || stat(directory, &facts) != 0)
        return report_file_error("create", directory);
    if (!S_ISDIR(facts.st_mode))
        return report_error("'%s' is not a directory; --save names its files itself", directory);
    return faccessat(AT_FDCWD, directory, W_OK | X_OK, AT_EACCESS) == 0 ||
           report_file_error("write to", directory);
}

/* Takes the first free name by creating an empty file, which no other rank can then do. */
static bool claim_name(const record *run, const char *directory, char path[PATH_MAX])
{
    for (unsigned attempt = 1;; attempt++) {
        errno = ENAMETOOLONG;
        int length = snprintf(path, PATH_MAX, "%s/%s%s.json", directory, run_file_label(run).text,
                              attempt > 1 ? text_format(".%u", attempt).text : "");
        int descriptor =
            length < PATH_MAX ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;
        if (descriptor >= 0) {
            close(descriptor);
            return true;
        }
        if (errno != EEXIST)
            return report_file_error("create", path);
    }
}

bool save_in_directory(const record *run, const char *directory)
{
    char path[PATH_MAX], *text = json_document(run_json(run, NULL, NULL));
    bool claimed = text ? claim_name(run, directory, path) : report_error("out of memory");
    bool saved = claimed && save_text(path, text);
    if (claimed && !saved)
        unlink(path);
    free(text);
    return saved;
}
