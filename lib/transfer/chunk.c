#include "transfer/chunk.h"

#include "base/stream_copy.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#define LARGER_THAN_CACHE (32 * MIB)

void chunk_return(chunk *part, ferry_status status)
{
    if (status != FERRY_OK)
        part->error = failure_capture();
    inbox_post(part->home, &part->letter);
}

size_t chunk_pieces(const chunk *part, region far[BOX_MAX_PIECES], region near[BOX_MAX_PIECES])
{
    piece pieces[BOX_MAX_PIECES];
    size_t count = box_cut(&part->far->memory.box, part->begin, part->end, pieces), packed = 0;
    for (size_t i = 0; i < count; i++) {
        far[i] = region_part(&part->far->memory, &pieces[i]);
        near[i] = (region){NULL, part->data, box_packed(&far[i].box, packed)};
        packed += box_bytes(&far[i].box);
    }
    return count;
}

void chunk_copy_on_worker(chore *work)
{
    chunk *part = CONTAINER_OF(work, chunk, chore);
    region far[BOX_MAX_PIECES], near[BOX_MAX_PIECES];
    size_t count = chunk_pieces(part, far, near);
    bool uncached = part->draining && box_bytes(&part->far->memory.box) >= LARGER_THAN_CACHE;
    for (size_t i = 0; i < count; i++) {
        const region *to = part->draining ? &far[i] : &near[i];
        const region *from = part->draining ? &near[i] : &far[i];
        if (uncached && box_is_range(&to->box))
            stream_copy(region_address(to), region_address(from), to->box.width);
        else
            box_copy(to->handle, &to->box, from->handle, &from->box, 0, box_bytes(&to->box));
    }
    chunk_return(part, FERRY_OK);
}

file_request chunk_file_request(const chunk *part)
{
    size_t next = part->begin + part->moved;
    return (file_request){part->far->file->descriptor, part->data + part->moved, part->end - next,
                          part->far->memory.box.offset + next};
}

ferry_status chunk_file_result(chunk *part, long result)
{
    if (result == -EINTR || result == -EAGAIN)
        return FERRY_NOT_READY;
    const char *path = part->far->file->path, *verb = part->draining ? "write" : "read";
    uint64_t offset = chunk_file_request(part).offset;
    if (result == 0 && !part->draining)
        return fail_system(FERRY_OUT_OF_RANGE, verb, 0, path,
                           "cannot read %s at offset %" PRIu64 ": the file ends before that", path,
                           offset);
    if (result <= 0)
        return fail_system(FERRY_TRANSFER_FAILED, verb, result ? (int)-result : ENOSPC, path,
                           "cannot %s %s at offset %" PRIu64, verb, path, offset);
    part->moved += (size_t)result;
    return part->begin + part->moved < part->end ? FERRY_NOT_READY : FERRY_OK;
}

void chunk_file_on_worker(chore *work)
{
    chunk *part = CONTAINER_OF(work, chunk, chore);
    ferry_status status = FERRY_NOT_READY;
    while (status == FERRY_NOT_READY) {
        file_request rest = chunk_file_request(part);
        long result = part->draining
                          ? pwrite(rest.descriptor, rest.data, rest.bytes, (off_t)rest.offset)
                          : pread(rest.descriptor, rest.data, rest.bytes, (off_t)rest.offset);
        status = chunk_file_result(part, result < 0 ? -errno : result);
    }
    chunk_return(part, status);
}
