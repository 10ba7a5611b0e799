/* The input is one byte, which is the size of the data, and then a safetensors header. */
#include "invariants.h"
#include "tensor/files/json.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    const text header = {(const char *)data + 1, size - 1};
    const uint64_t start = sizeof(uint64_t) + header.length;
    const tensor_file file = {"input.safetensors", start + data[0], 0};
    listing found = {0};
    ferry_status status = safetensors_parse(&file, header, start, &found);
    json_auto_t *whole = NULL;
    if (status == FERRY_OK) {
        PROMISE(check_listing(&found, &file, start) == file.bytes);
        PROMISE(json_parse_object(&file, header, &whole) == FERRY_OK);
    } else {
        check_refusal(status);
    }
    listing_free(&found);
    return 0;
}
