/* Files that are damaged, or are something else: the message says which. */
#include "archive_samples.h"
#include "file_fixture.h"

#include <sys/stat.h>
#include <unistd.h>

#define BYTES(literal) literal, sizeof(literal) - 1
#define NPY(descr, shape) "{'descr': " descr ", 'fortran_order': False, 'shape': " shape ", }\n"
#define ENTRY(name, dtype, shape, range) \
    "\"" name "\":{\"dtype\":\"" dtype "\",\"shape\":[" shape "],\"data_offsets\":[" range "]}"

typedef struct refusal {
    const char *text;
    size_t bytes; /* of that if it is the whole file, else of the data after it */
    const char *says;
} refusal;

static void other_kinds_of_file(void)
{
    static const refusal cases[] = {
        {BYTES("PK\3\4\x14\0\0\0\0\0"), ".npz"},
        {BYTES("PK\5\6\0\0\0\0\0\0"), ".npz"},
        {BYTES("\x80\2\x8a\nl\xfc\x9c\x46\xf9 j\xa8P\x19."), "pickle"},
        {BYTES("\x80\4\x95\x10\0\0\0\0\0\0\0}."), "pickle"},
        {BYTES("(dp0\nS'a'\np1\nI1\ns."), "pickle"},
        {BYTES("version https://git-lfs.github.com/spec/v1\noid sha256:0\n"), "git lfs pull"},
        {BYTES("<!DOCTYPE html><html>"), "HTML"},
        {BYTES("\r\n<!DOCTYPE html><html>"), "HTML"},
        {BYTES("GGUF\3\0\0\0\0\0"), "GGUF"},
        {BYTES("\x89HDF\r\n\x1a\n\0"), "HDF5"},
        {BYTES("\x1f\x8b\x08\0\0\0\0\0\0\3"), "gzip"},
        {BYTES("\xff\xfe{\0\"\0w\0e\0i\0"), "UTF-16"},
        {BYTES("{\"model_type\": \"gpt2\"}"), "no weight_map"},
        {BYTES("\x08\0\0\0\0\0\0\0{}\0\0\0\0\0\0"), "byte 2 of it is a NUL"},
        {BYTES("\x18\0\0\0\0\0\0\0{\"__metadata__\":{\"\":1\0}}"), "byte 21 of it is a NUL"},
        {BYTES(""), "empty"},
        {BYTES("\0\0\0\0\0\0\0\0\0\0\0\0"), "starts with zeros"},
        {BYTES("x,y\n1,2\n3,4\n"), "neither .npy nor safetensors"},
        {BYTES("```json\n{}\n```"), "plain JSON"},
        {BYTES("\x93NUMPY\4\0\2\0\0\0{}"), "version 4"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        check_refused(new_path_holding(cases[i].text, cases[i].bytes), FERRY_BAD_FORMAT,
                      cases[i].says);
    const char *pipe = new_path();
    CHECK(mkfifo(pipe, 0600) == 0);
    check_refused(pipe, FERRY_FILE_ERROR, "no regular file");
    check_refused(new_path(), FERRY_FILE_NOT_FOUND, "cannot open");
}

static void bad_npy_headers(void)
{
    static const refusal cases[] = {
        {NPY("'|O'", "(1,)"), 8, "Python objects"},
        {NPY("'<U3'", "(1,)"), 12, "strings"},
        {NPY("'|S3'", "(1,)"), 3, "strings"},
        {NPY("[('x', '<f4')]", "(1,)"), 4, "records"},
        {NPY("'|V2'", "(1,)"), 2, "bfloat16"},
        {NPY("'<M8[s]'", "(1,)"), 8, "dates"},
        {NPY("'<f3'", "(1,)"), 3, "unknown type"},
        {NPY("''", "(1,)"), 4, "unknown type"},
        {NPY("'bfloat16'", "(1,)"), 2, "unknown type"},
        {NPY("('<f4', (2,))", "(1,)"), 8, "records that are arrays"},
        {NPY("'<f4'", "(-1,)"), 4, "not negative"},
        {NPY("'<f4'", "(1.5,)"), 4, "the shape's end"},
        {NPY("'<f4'", "(18446744073709551617,)"), 4, "overflows"},
        {NPY("'<f4'", "(4294967296, 4294967296)"), 0, "past the limit"},
        {NPY("'<f4'", "(1000000000000,)"), 4, "truncated"},
        {NPY("'<f4'", "(1,)") "x", 4, "the dict's end"},
        {"{'descr': '<f4', 'shape': (1,)}", 4, "fortran_order"},
        {"{'descr': '<f4', 'shape': (1,), 'shape': (1,)}", 4, "once each"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        check_refused(write_raw_npy(new_path(), 1, cases[i].text, cases[i].bytes), FERRY_BAD_FORMAT,
                      cases[i].says);
}

static void bad_safetensors_headers(void)
{
    static const refusal cases[] = {
        {ENTRY("a", "U8", "4", "0,4") "," ENTRY("b", "U8", "4", "3,7"), 7, "overlap: `a` and `b`"},
        {ENTRY("a", "U8", "4", "0,4") "," ENTRY("b", "U8", "4", "0,4"), 4, "overlap"},
        {ENTRY("a", "U8", "4", "0,4") "," ENTRY("b", "U8", "4", "6,10"), 10, "2 bytes before `b`"},
        {ENTRY("a", "U8", "4", "1,5"), 5, "hole"},
        {ENTRY("a", "U8", "4", "0,4"), 7, "3 bytes after its last"},
        {ENTRY("a", "U8", "4", "0,4") "," ENTRY("\\u0061", "U8", "4", "4,8"), 8, "duplicate name"},
        {ENTRY("a", "F32", "4", "0,4"), 4, "make 16"},
        {ENTRY("a", "U8", "4", "4,0"), 4, "-4 bytes"},
        {ENTRY("a", "U8", "4", "-4,0"), 4, "data_offsets"},
        {ENTRY("a", "U8", "4", "0,4,4"), 4, "data_offsets"},
        {ENTRY("a", "U8", "-4", "0,4"), 4, "no shape"},
        {ENTRY("a", "U8", "4.5", "0,4"), 4, "no shape"},
        {ENTRY("a", "U8", "4294967296,4294967296", "0,0"), 0, "past the limit"},
        {ENTRY("a", "U8", "4", "0,18446744073709551620"), 4, "overflows"},
        {ENTRY("a", "U8", "1000000000000", "0,1000000000000"), 4, "truncated"},
        {ENTRY("a", "F4", "3", "0,2"), 2, "whole bytes"},
        {ENTRY("a", "F4", "", "0,1"), 1, "whole bytes"},
        {ENTRY("a", "Q4", "4", "0,4"), 4, "unknown dtype Q4"},
        {ENTRY("a\\u0000b", "U8", "4", "0,4"), 4, "NUL"},
        {ENTRY("\xff", "U8", "4", "0,4"), 4, "damaged JSON"},
        {ENTRY("a", "U8", "4", "0,4") ",", 4, "damaged JSON"},
        {"," ENTRY("a", "U8", "4", "0,4"), 4, "damaged JSON"},
        {ENTRY("a", "U8", "4", "0,4") " " ENTRY("b", "U8", "4", "4,8"), 8, "damaged JSON"},
        {ENTRY("a", "U8", "4", "0,4") ",," ENTRY("b", "U8", "4", "4,8"), 8, "damaged JSON"},
        {ENTRY("a", "U8", "4", "0,4") "} {", 4, "damaged JSON"},
        {ENTRY("a", "U8", "4", "0,4") "\f", 4, "damaged JSON"},
        {"\"__metadata__\" {}", 0, "damaged JSON"},
        {"\"__metadata__\": {}, 1: {}", 0, "damaged JSON"},
        {"\"__metadata__\": {}, \"__metadata__\": {}", 0, "duplicate name"},
        {"\"a\": {\"shape\": [4], \"data_offsets\": [0, 4]}", 4, "`a` no dtype"},
        {"\"a\": 1", 0, "data_offsets"},
        {"\"__metadata__\": []", 0, "metadata that is no object"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        check_refused(
            write_raw_safetensors(new_path(), new_text("{%s}", cases[i].text), cases[i].bytes),
            FERRY_BAD_FORMAT, cases[i].says);
}

static void downloads_cut_anywhere(void)
{
    const char *const paths[] = {
        write_raw_npy(new_path(), 1, NPY("'<f4'", "(2,)"), 8),
        write_raw_safetensors(new_path(), "{" ENTRY("a", "F32", "2", "0,8") "}", 8),
    };
    for (size_t i = 0; i < COUNT(paths); i++) {
        for (off_t bytes = (off_t)file_size(paths[i]) - 1; bytes > 0; bytes--) {
            CHECK(truncate(paths[i], bytes) == 0);
            check_refused(paths[i], FERRY_BAD_FORMAT, "truncated");
        }
    }
}

/* Each file has all that it claims, as a hole. */
static void headers_past_the_limit(void)
{
    static const refusal cases[] = {
        {BYTES("\x01\xe1\xf5\x05\0\0\0\0{"), "100000001 bytes of header; the limit is 100 MB"},
        {BYTES("\0\0\0\0\1\0\0\0{"), "4294967296 bytes of header; the limit is 100 MB"},
        {BYTES("\x93NUMPY\2\0\xff\xff\xff\xff{"), "the limit is 100 MB"},
        {BYTES("{\"weight_map\": {\"a tensor with a long name\": \"1.safetensors\"}}     "),
         "of JSON; the limit is 100 MB"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *path = new_path_holding(cases[i].text, cases[i].bytes);
        CHECK(truncate(path, 5 * GiB) == 0);
        check_refused(path, FERRY_BAD_FORMAT, cases[i].says);
    }
    char *nested = new_text("{\"a\":%100000s", "");
    memset(nested + 5, '[', 100000);
    check_refused(write_raw_safetensors(new_path(), nested, 0), FERRY_BAD_FORMAT, "damaged JSON");
}

static void ranks_at_the_limit(void)
{
    const char *ones = "1";
    for (size_t ndim = 1; ndim < FERRY_MAX_NDIM; ndim++)
        ones = new_text("%s,1", ones);
    for (int extra = 0; extra < 2; extra++, ones = new_text("%s,1", ones)) {
        const char *const paths[] = {
            write_raw_npy(new_path(), 1, new_text(NPY("'|u1'", "(%s)"), ones), 1),
            write_raw_safetensors(new_path(), new_text("{" ENTRY("a", "U8", "%s", "0,1") "}", ones),
                                  1),
        };
        for (size_t i = 0; i < COUNT(paths); i++) {
            if (extra)
                check_refused(paths[i], FERRY_BAD_FORMAT, " 64");
            else
                CHECK_EQ(ferry_archive_at(new_archive(paths[i]), 0)->ndim, FERRY_MAX_NDIM);
        }
    }
}

static int lowest_free_descriptor(void)
{
    int descriptor = dup(STDERR_FILENO);
    close(descriptor);
    return descriptor;
}

static void refusals_cost_nothing(const target *on)
{
    traffic_mark();
    int descriptor = lowest_free_descriptor();
    other_kinds_of_file();
    bad_npy_headers();
    bad_safetensors_headers();
    downloads_cut_anywhere();
    headers_past_the_limit();
    CHECK_EQ(lowest_free_descriptor(), descriptor);
    ranks_at_the_limit();
    CHECK_MOVED(0);
    CHECK_EQ(device_pool(on).allocations + pinned_pool(on).allocations, 0);
}

TEST(archive, refusals)
{
    fixture_open_host_only();
    ON_HOST(refusals_cost_nothing);
}
