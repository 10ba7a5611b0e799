/* The GPUs of one place in a picture, a card each. */
#include "tools/topo/describe.h"
#include "tools/topo/scene.h"

#include <string.h>

static const double GAP = 6, LINE = 14, MIN_GPU_WIDTH = 100, MAX_GPU_WIDTH = 190;
static const double GPU_TEXT_HEIGHT = 88, GPU_BAND_HEIGHT = 22;

static bool has_partitions(const ferry_machine *machine)
{
    for (size_t i = 0; i < machine->gpu_count; i++)
        if (machine->gpus[i]->partition_count)
            return true;
    return false;
}

double gpus_width(const scene *self, const place *where)
{
    return span(count_devices_in(where, self->machine, FERRY_PCI_GPU), MIN_GPU_WIDTH, GAP);
}

double gpu_height(const scene *self)
{
    return GPU_TEXT_HEIGHT + (has_partitions(self->machine) ? LINE : 0) +
           (self->plan ? GPU_BAND_HEIGHT + GAP : 0);
}

/* A slice for each rank, or one colour where slices would be too thin to see. */
static void draw_gpu_ranks(const scene *self, const ferry_pci_device *gpu, box band)
{
    number_list ranks = {0};
    for (unsigned i = 0; i < self->rank_count; i++)
        if (rank_has_gpu(ferry_plan_rank(self->plan, i), gpu))
            number_list_add(&ranks, i);
    bool sliced = ranks.count && ranks.count <= (size_t)(band.width / GAP);
    font how = {12, INK, .centred = true};
    box slice = band;
    slice.width /= sliced ? (double)ranks.count : 1;
    bool named =
        sliced && slice.width >= svg_text_width(how, phrase_of("rank %u", ranks.last).text);
    for (unsigned i = 0; i < self->rank_count; i++) {
        if (!rank_has_gpu(ferry_plan_rank(self->plan, i), gpu))
            continue;
        svg_box(self->svg, slice, (paint){.fill = rank_colour(self, i), .edge = NO_COLOUR});
        if (named)
            svg_text(self->svg, slice.x + slice.width / 2, band.y + 15, slice.width, how,
                     phrase_of("rank %u", i).text);
        slice.x += slice.width;
        if (!sliced)
            break;
    }
    if (named)
        return;
    phrase label = ranks.count ? number_list_named(&ranks, "rank") : phrase_of("idle");
    if (svg_text_width(how, label.text) > band.width)
        label = number_list_text(&ranks);
    if (svg_text_width(how, label.text) > band.width)
        label = counted(ranks.count, "rank");
    svg_text(self->svg, band.x + band.width / 2, band.y + 15, band.width, how, label.text);
}

/* On two lines, broken at the last space that lets the first one fit. */
static void draw_model(const scene *self, const ferry_pci_device *gpu, double x, double y,
                       double room)
{
    font how = {11, INK, .centred = true};
    phrase model = describe_model(gpu), first = model;
    for (char *space; svg_text_width(how, first.text) > room && (space = strrchr(first.text, ' '));)
        *space = '\0';
    const char *second = model.text + strlen(first.text);
    svg_text(self->svg, x, *second ? y : y + LINE / 2, room, how, first.text);
    svg_text(self->svg, x, y + LINE, room, how, second + (*second == ' '));
}

static void draw_gpu(const scene *self, const ferry_pci_device *gpu, box card)
{
    double centre = card.x + card.width / 2, room = card.width - GAP;
    font small = {11, FAINT_INK, .centred = true};
    svg_box(self->svg, card, (paint){self->plan ? WHITE : 0xe3f5e9, LINK_INK, 8, false});
    svg_text(self->svg, centre, card.y + 23, room, (font){15, INK, .bold = true, .centred = true},
             phrase_of("GPU %zu", gpu->index).text);
    draw_model(self, gpu, centre, card.y + 42, room);
    svg_text(self->svg, centre, card.y + 75, room, small, gpu->pci);
    if (gpu->partition_count)
        svg_text(self->svg, centre, card.y + 75 + LINE, room, small,
                 counted(gpu->partition_count, "partition").text);
    if (self->plan)
        draw_gpu_ranks(self, gpu,
                       (box){card.x + GAP, card.y + card.height - GAP - GPU_BAND_HEIGHT,
                             card.width - 2 * GAP, GPU_BAND_HEIGHT});
}

void draw_gpus(const scene *self, const place *where, box area, double node_bottom)
{
    size_t count = count_devices_in(where, self->machine, FERRY_PCI_GPU);
    if (!count)
        return;
    box card = area;
    card.width = (area.width + GAP) / (double)count - GAP;
    card.width = card.width < MAX_GPU_WIDTH ? card.width : MAX_GPU_WIDTH;
    card.x += (area.width - span(count, card.width, GAP)) / 2;
    for (size_t i = 0; i < self->machine->gpu_count; i++) {
        if (!place_has_device(where, self->machine, self->machine->gpus[i]))
            continue;
        double centre = self->gpu_centres[i] = card.x + card.width / 2;
        svg_line(self->svg, centre, node_bottom, centre, card.y, WIRE, 1.5);
        draw_gpu(self, self->machine->gpus[i], card);
        card.x += card.width + GAP;
    }
}
