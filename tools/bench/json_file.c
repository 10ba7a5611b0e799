#include "tools/bench/json_file.h"

#include "tools/input.h"
#include "tools/terminal.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_MIB 16
#define MAX_BYTES ((size_t)MAX_MIB << 20)
#define UTF8_MARK "\xef\xbb\xbf"

typedef struct contents {
    char *bytes;
    size_t length;
} contents;

static bool read_to_end(int descriptor, const char *path, contents *file)
{
    while (file->length <= MAX_BYTES) {
        ssize_t count = read(descriptor, file->bytes + file->length, MAX_BYTES + 1 - file->length);
        if (count > 0)
            file->length += (size_t)count;
        else if (count == 0)
            return file->length || report_error("'%s' is empty" SAVE_REMEDY, path);
        else if (errno != EINTR)
            return report_file_error("read", path);
    }
    return report_error("'%s' is over %d MiB, too large for a saved run" SAVE_REMEDY, path,
                        MAX_MIB);
}

static bool read_contents(const char *path, contents *file)
{
    if (!(file->bytes = malloc(MAX_BYTES + 1)))
        return report_error("out of memory");
    if (strcmp(path, "-") == 0)
        return read_to_end(STDIN_FILENO, path, file);
    int descriptor = open_input(path);
    if (descriptor < 0)
        return false;
    bool whole = read_to_end(descriptor, path, file);
    close(descriptor);
    return whole;
}

static bool starts_with(const contents *file, const char *mark)
{
    return file->length >= strlen(mark) && memcmp(file->bytes, mark, strlen(mark)) == 0;
}

/* PowerShell's '>' writes UTF-16. */
static bool convert_utf16(const char *path, contents *file)
{
    if (!starts_with(file, "\xff\xfe") && !starts_with(file, "\xfe\xff"))
        return true;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return report_error("'%s' is UTF-16, which this system cannot read; save it as UTF-8",
                            path);
    size_t left = file->length, capacity = 2 * left, room = capacity;
    char *original = file->bytes, *from = original, *text = malloc(capacity), *to = text;
    bool converted = text && iconv(converter, &from, &left, &to, &room) != (size_t)-1;
    iconv_close(converter);
    free(original);
    *file = (contents){text, capacity - room};
    return converted || report_error("'%s' is damaged UTF-16" SAVE_REMEDY, path);
}

static json_t *parse(const char *path, const contents *file)
{
    size_t mark = starts_with(file, UTF8_MARK) ? strlen(UTF8_MARK) : 0;
    json_error_t error;
    json_t *document = json_loadb(file->bytes + mark, file->length - mark, 0, &error);
    if (document)
        return document;
    if (json_error_code(&error) == json_error_premature_end_of_input)
        report_error("'%s' is cut short at line %d" SAVE_REMEDY, path, error.line);
    else
        report_error("'%s' is not JSON: line %d: %s" SAVE_REMEDY, path, error.line, error.text);
    return NULL;
}

json_t *read_json_file(const char *path)
{
    contents file = {0};
    bool read = read_contents(path, &file) && convert_utf16(path, &file);
    json_t *document = read ? parse(path, &file) : NULL;
    free(file.bytes);
    return document;
}
