/*
 * A machine is a graph of its GPUs and its host, and each result measures one edge. A loop stands
 * for a GPU's own memory, or for the host's.
 */
#include "tools/bench/suspects.h"

#include "tools/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A GPU is known by its address too, since a launcher may show each rank its own as cuda:0. */
typedef struct part {
    const char *selector, *pci;
} part;

#define HOST ((part){"host", ""})

typedef struct edge {
    part ends[2];   /* the host comes first */
    double speedup; /* of its worst result; 1 if none is slow */
    bool explained; /* by a suspect that has been named */
} edge;

typedef struct machine {
    const comparison *runs, *end;
    edge *edges;
    size_t edge_count;
    double vague_speedup; /* the worst of the results that measure no one edge */
    json_t **suspects;
} machine;

static bool is_same(part a, part b)
{
    return strcmp(a.selector, b.selector) == 0 && strcmp(a.pci, b.pci) == 0;
}

static bool touches(const edge *link, part end)
{
    return is_same(link->ends[0], end) || is_same(link->ends[1], end);
}

static bool is_loop(const edge *link)
{
    return is_same(link->ends[0], link->ends[1]);
}

/* Another backend's device is reached through the host. */
static part part_at(const machine *self, const record *run, const char *end)
{
    const char *device = text_at(run->machine, "device");
    if (!strchr(end, ':') || strncmp(end, device, strcspn(end, ":") + 1) != 0)
        return HOST;
    for (const comparison *next = self->runs; strcmp(end, device) != 0; next++) {
        if (next == self->end)
            return (part){end, ""};
        run = next->now;
        device = text_at(run->machine, "device");
    }
    return (part){end, text_at(run->machine, "device_pci")};
}

/* Such a result depends as much on the CPUs, a disk or several links. */
static bool is_vague(const result_row *row, const edge *link)
{
    if (strchr(row->from, '*') || strchr(row->to, '*') || strcmp(row->from, "file") == 0 ||
        strcmp(row->to, "file") == 0)
        return true;
    if (is_loop(link))
        return !is_same(link->ends[0], HOST) && strcmp(row->unit, "GB/s") != 0;
    bool moves_nothing = json_is_null(json_object_get(row->fields, "route"));
    return moves_nothing || strcmp(text_at(row->fields, "route"), "staged") == 0;
}

static void add_result(machine *self, const record *run, const change *pair)
{
    part from = part_at(self, run, pair->now->from), to = part_at(self, run, pair->now->to);
    bool swap = is_same(to, HOST);
    edge found = {.ends = {swap ? to : from, swap ? from : to}, .speedup = 1};
    double speedup = is_regression(pair->verdict) ? pair->speedup : 1;
    if (is_vague(pair->now, &found)) {
        self->vague_speedup = fmin(self->vague_speedup, speedup);
        return;
    }
    edge *link = self->edges, *end = link + self->edge_count;
    while (link < end &&
           !(touches(link, from) && touches(link, to) && is_loop(link) == is_loop(&found)))
        link++;
    if (link == end)
        self->edges[self->edge_count++] = found;
    link->speedup = fmin(link->speedup, speedup);
}

static void name_suspect(const machine *self, const char *kind, const part *parts, size_t count,
                         double speedup)
{
    json_t *devices = json_array();
    for (size_t i = 0; i < count; i++)
        json_push(&devices, json_object_of((json_field[]){
                                {"selector", json_text(parts[i].selector)},
                                {"pci", json_text_unless(parts[i].pci, "")},
                                {0},
                            }));
    json_push(self->suspects, json_object_of((json_field[]){
                                  {"machine", json_text(text_at(self->runs->now->machine, "name"))},
                                  {"kind", json_text(kind)},
                                  {"devices", devices},
                                  {"speedup", json_real(speedup)},
                                  {0},
                              }));
}

/* Whether its own memory is slow, or it has several links and all are. A GPU's peers count. */
static bool is_slow(const machine *self, part end)
{
    size_t links = 0, slow = 0;
    for (const edge *link = self->edges; link < self->edges + self->edge_count; link++) {
        if (!touches(link, end) || (touches(link, HOST) && !is_same(end, HOST)))
            continue;
        if (is_loop(link) && link->speedup < 1)
            return true;
        links += !is_loop(link);
        slow += link->speedup < 1;
    }
    return links > 1 && slow == links;
}

/* Takes the slow edges at `end` as explained, and returns the worst that was not before. */
static double explain(machine *self, part end)
{
    double worst = 1;
    for (edge *link = self->edges; link < self->edges + self->edge_count; link++) {
        if (link->explained || !touches(link, end))
            continue;
        link->explained = true;
        worst = fmin(worst, link->speedup);
    }
    return worst;
}

static void blame_gpu(machine *self, part end)
{
    double worst = !is_same(end, HOST) && is_slow(self, end) ? explain(self, end) : 1;
    if (worst < 1)
        name_suspect(self, "gpu", &end, 1, worst);
}

static void blame(machine *self)
{
    size_t before = json_array_size(*self->suspects);
    double of_node = is_slow(self, HOST) ? explain(self, HOST) : 1;
    for (size_t i = 0; i < 2 * self->edge_count; i++)
        blame_gpu(self, self->edges[i / 2].ends[i % 2]);
    for (const edge *link = self->edges; link < self->edges + self->edge_count; link++)
        if (!link->explained && link->speedup < 1)
            name_suspect(self, "link", link->ends, 2, link->speedup);
    if (of_node < 1 || json_array_size(*self->suspects) == before)
        of_node = fmin(of_node, self->vague_speedup);
    if (of_node < 1)
        name_suspect(self, "node", NULL, 0, of_node);
}

static bool examine(machine *self)
{
    size_t matches = 0;
    for (const comparison *run = self->runs; run < self->end; run++)
        matches += count_matches(run);
    if (!(self->edges = calloc(matches + 1, sizeof *self->edges)))
        return false;
    for (const comparison *run = self->runs; run < self->end; run++)
        for (size_t i = 0; i < run->change_count; i++)
            if (run->changes[i].now && run->changes[i].old)
                add_result(self, run->now, &run->changes[i]);
    blame(self);
    free(self->edges);
    return true;
}

json_t *find_suspects(const comparison *runs, size_t count)
{
    json_t *suspects = json_array();
    for (const comparison *first = runs, *end = runs; first < runs + count; first = end) {
        const char *name = text_at(first->now->machine, "name");
        while (end < runs + count && strcmp(text_at(end->now->machine, "name"), name) == 0)
            end++;
        if (!examine(&(machine){first, end, .vague_speedup = 1, .suspects = &suspects}))
            json_push(&suspects, NULL);
    }
    return suspects;
}
