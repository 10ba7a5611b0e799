#include "transfer/scratch.h"

static ferry_status copy_and_finish(space *carrier, void *stream, region to, region from)
{
    ferry_status status = space_copy(carrier, stream, to, from);
    ferry_status finished = space_finish(carrier, stream);
    return finished == FERRY_OK ? status : finished;
}

ferry_status scratch_copy(const transfer *move, void *scratch, space *carrier, void *stream)
{
    const region *to = &move->to.memory, *from = &move->from.memory;
    region packed = {NULL, scratch, box_packed(&to->box, 0)};
    if (to->space) {
        box_copy(scratch, &packed.box, from->handle, &from->box, 0, transfer_bytes(move));
        return copy_and_finish(carrier, stream, *to, packed);
    }
    TRY(copy_and_finish(carrier, stream, packed, *from));
    box_copy(to->handle, &to->box, scratch, &packed.box, 0, transfer_bytes(move));
    return FERRY_OK;
}
