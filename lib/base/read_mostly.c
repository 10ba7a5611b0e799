#include "base/read_mostly.h"

_Static_assert(SHARDS <= 64, "each room has a bit");

reading_room *read_mostly_begin_read(read_mostly *guard)
{
    unsigned shard = shard_of_thread();
    reading_room *room = &guard->rooms[shard];
    pthread_mutex_lock(&room->lock);
    if (room->admitted)
        return room;
    pthread_mutex_unlock(&room->lock);

    pthread_mutex_lock(&guard->lock);
    pthread_mutex_lock(&room->lock);
    room->admitted = true;
    guard->admitted |= (uint64_t)1 << shard;
    pthread_mutex_unlock(&guard->lock);
    return room;
}

void read_mostly_end_read(reading_room *room)
{
    pthread_mutex_unlock(&room->lock);
}

void read_mostly_begin_write(read_mostly *guard)
{
    pthread_mutex_lock(&guard->lock);
    for (; guard->admitted; guard->admitted &= guard->admitted - 1) {
        reading_room *room = &guard->rooms[__builtin_ctzll(guard->admitted)];
        pthread_mutex_lock(&room->lock);
        room->admitted = false;
        pthread_mutex_unlock(&room->lock);
    }
}

void read_mostly_end_write(read_mostly *guard)
{
    pthread_mutex_unlock(&guard->lock);
}
