/* A treap whose priorities are hashes of the nodes' addresses, threaded with a list. */
#include "base/range_map.h"

#include <stdint.h>

static uint64_t priority(const range *node)
{
    uint64_t hash = (uintptr_t)node * 0x9e3779b97f4a7c15u;
    return (hash ^ (hash >> 32)) * 0xd6e8feb86659fd93u;
}

range *range_map_from(const range_map *map, size_t point)
{
    range *found = NULL;
    for (range *node = map->root; node;) {
        if (node->end > point)
            found = node;
        node = node->end > point ? node->left : node->right;
    }
    return found;
}

range *range_map_at(const range_map *map, size_t point)
{
    range *node = range_map_from(map, point);
    return node && node->begin <= point ? node : NULL;
}

range *range_map_before(const range_map *map, size_t point)
{
    range *found = NULL;
    for (range *node = map->root; node;) {
        if (node->end <= point)
            found = node;
        node = node->end <= point ? node->right : node->left;
    }
    return found;
}

/* Deals a subtree's nodes to either side of `parent`. */
static void split_under(range *parent, range *subtree)
{
    range **left = &parent->left, **right = &parent->right;
    while (subtree) {
        if (subtree->begin < parent->begin) {
            *left = subtree;
            left = &subtree->right;
            subtree = *left;
        } else {
            *right = subtree;
            right = &subtree->left;
            subtree = *right;
        }
    }
    *left = *right = NULL;
}

static void join_at(range **link, range *left, range *right)
{
    while (left && right) {
        if (priority(left) > priority(right)) {
            *link = left;
            link = &left->right;
            left = *link;
        } else {
            *link = right;
            link = &right->left;
            right = *link;
        }
    }
    *link = left ? left : right;
}

static range **towards(range *parent, const range *node)
{
    return node->begin < parent->begin ? &parent->left : &parent->right;
}

void range_map_insert(range_map *map, range *node)
{
    range *previous = range_map_before(map, node->begin);
    node->next = previous ? previous->next : range_map_from(map, node->begin);
    if (previous)
        previous->next = node;

    range **link = &map->root;
    while (*link && priority(*link) > priority(node))
        link = towards(*link, node);
    split_under(node, *link);
    *link = node;
}

void range_map_remove(range_map *map, range *node)
{
    range *previous = range_map_before(map, node->begin);
    if (previous)
        previous->next = node->next;

    range **link = &map->root;
    while (*link && *link != node)
        link = towards(*link, node);
    join_at(link, node->left, node->right);
}

range *range_map_take_all(range_map *map)
{
    range *first = range_map_from(map, 0);
    map->root = NULL;
    return first;
}
