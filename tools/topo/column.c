/* One place of a picture: its NICs and disks, its node with the cores, and its GPUs. */
#include "tools/topo/describe.h"
#include "tools/topo/scene.h"

#include <string.h>

static const double GAP = 6, PADDING = 10, NODE_HEADER = 50, MIN_NODE_WIDTH = 152;
static const double CORE_WIDTH = 30, CORE_GAP = 3, THREAD_HEIGHT = 12;
static const double CHIP_WIDTH = 104, CHIP_HEIGHT = 36, MIN_GPU_WIDTH = 100, MAX_GPU_WIDTH = 190;
static const double GPU_TEXT_HEIGHT = 88, GPU_BAND_HEIGHT = 22, LINE = 14;

enum {
    MAX_TALL_THREADS = 4,
    FEWEST_CORES_ACROSS = 4,
};

static double span(size_t count, double each, double gap)
{
    return count ? (double)count * (each + gap) - gap : 0;
}

static size_t rows_for(size_t count, size_t across)
{
    return (count + across - 1) / across;
}

/* As many as fit, less those that would only leave the last row short. */
static size_t fit_across(size_t count, double width, double each, double gap)
{
    size_t most = width > each ? (size_t)((width + gap) / (each + gap)) : 1;
    return count ? rows_for(count, rows_for(count, most)) : 1;
}

static size_t count_chips(const scene *self, const place *where)
{
    return count_devices_in(where, self->machine, FERRY_PCI_NIC) +
           count_devices_in(where, self->machine, FERRY_PCI_DISK);
}

double column_width(const scene *self, const place *where, double least)
{
    size_t cores = count_cores_in(where, self->machine), across = FEWEST_CORES_ACROSS;
    while (across * across < cores)
        across += 2;
    double width = larger(MIN_NODE_WIDTH, span(across, CORE_WIDTH, CORE_GAP) + 2 * PADDING);
    width =
        larger(width, svg_text_width((font){.size = 12}, place_memory(where).text) + 2 * PADDING);
    if (where->kind == PLACE_MEMORY)
        return width;
    if (where->kind == PLACE_UNKNOWN || count_chips(self, where) > 2)
        width = larger(width, span(2, CHIP_WIDTH, GAP));
    size_t gpus = count_devices_in(where, self->machine, FERRY_PCI_GPU);
    return larger(larger(width, least), span(gpus, MIN_GPU_WIDTH, GAP));
}

double chips_height(const scene *self, const place *where, double width)
{
    size_t count = count_chips(self, where);
    return span(rows_for(count, fit_across(count, width, CHIP_WIDTH, GAP)), CHIP_HEIGHT, GAP);
}

static void draw_chip(const scene *self, const ferry_pci_device *device, box area)
{
    bool disk = device->kind == FERRY_PCI_DISK;
    paint how =
        disk ? (paint){0xf1ebfa, 0x9a7fc7, 6, false} : (paint){0xfdf1dc, 0xd9a441, 6, false};
    double centre = area.x + area.width / 2, room = area.width - GAP;
    svg_box(self->svg, area, how);
    svg_text(self->svg, centre, area.y + 14, room, (font){10, FAINT_INK, .centred = true},
             disk             ? "NVMe"
             : device->fabric ? "Fabric NIC"
                              : "NIC");
    svg_text(self->svg, centre, area.y + 29, room, (font){12, INK, .centred = true},
             device_label(device));
}

/* The rows are stacked upwards from the bottom of `area`. */
void draw_chips(const scene *self, const place *where, box area, double node_top)
{
    size_t across = fit_across(count_chips(self, where), area.width, CHIP_WIDTH, GAP), drawn = 0;
    double left = area.x + (area.width - span(across, CHIP_WIDTH, GAP)) / 2;
    for (ferry_pci_kind kind = FERRY_PCI_NIC; kind <= FERRY_PCI_DISK; kind++) {
        device_list devices = devices_of(self->machine, kind);
        for (size_t i = 0; i < devices.count; i++) {
            if (!place_has_device(where, self->machine, devices.at[i]))
                continue;
            size_t row = drawn / across, column = drawn++ % across;
            box chip = {left + (double)column * (CHIP_WIDTH + GAP),
                        area.y + area.height - span(row + 1, CHIP_HEIGHT, GAP), CHIP_WIDTH,
                        CHIP_HEIGHT};
            double stem = chip.x + CHIP_WIDTH / 2, bottom = chip.y + CHIP_HEIGHT;
            svg_line(self->svg, stem, bottom, stem, row ? bottom + GAP : node_top, WIRE, 1.5);
            draw_chip(self, devices.at[i], chip);
        }
    }
}

/* Neighbouring hardware threads of a core that look the same. */
typedef struct stripe {
    unsigned cpu, threads;
    cpu_use use;
    bool allowed;
} stripe;

enum {
    MAX_STRIPES = 16
};

static size_t find_stripes(const scene *self, const ferry_core *core, stripe *stripes)
{
    size_t count = 0;
    unsigned first, last;
    for (const char *list = core->cpus; next_range(&list, &first, &last);) {
        for (unsigned cpu = first; cpu <= last; cpu++) {
            stripe next = {cpu, 1, use_of(self, cpu),
                           ferry_cpus_contain(self->machine->allowed_cpus, cpu)};
            bool same = count && stripes[count - 1].allowed == next.allowed &&
                        memcmp(&stripes[count - 1].use, &next.use, sizeof next.use) == 0;
            if (same || count == MAX_STRIPES)
                stripes[count - 1].threads++;
            else
                stripes[count++] = next;
        }
    }
    return count;
}

double choose_core_height(const scene *self)
{
    double height = 26;
    for (size_t i = 0; i < self->machine->core_count; i++) {
        stripe stripes[MAX_STRIPES];
        const ferry_core *core = self->machine->cores[i];
        unsigned threads = ferry_cpus_count(core->cpus);
        if (find_stripes(self, core, stripes) > 1 && threads <= MAX_TALL_THREADS)
            height = larger(height, threads * THREAD_HEIGHT);
    }
    return height;
}

static void draw_stripe(const scene *self, const stripe *part, box area)
{
    colour fill = !part->allowed ? FORBIDDEN_FILL : self->plan ? UNUSED_FILL : CORE_FILL;
    phrase label = self->plan ? (phrase){""} : phrase_of("%u", part->cpu);
    if (part->use.rank_count) {
        fill = rank_colour(self, part->use.first_rank);
        label = phrase_of("%u%s", part->use.first_rank, part->use.rank_count > 1 ? "+" : "");
    }
    svg_box(self->svg, area, (paint){.fill = fill, .edge = NO_COLOUR});
    size_t digits = strlen(label.text);
    double size = digits > 4 ? 8 : digits > 3 || area.height < 2 * THREAD_HEIGHT ? 10 : 12;
    if (area.height >= THREAD_HEIGHT)
        svg_text(self->svg, area.x + area.width / 2, area.y + area.height / 2 + size * 0.36,
                 area.width, (font){size, part->allowed ? INK : FAINT_INK, .centred = true},
                 label.text);
}

static void draw_core(const scene *self, const ferry_core *core, box area)
{
    stripe stripes[MAX_STRIPES];
    size_t count = find_stripes(self, core, stripes);
    box part = area;
    for (size_t i = 0; i < count; i++, part.y += part.height) {
        part.height = area.height * stripes[i].threads / ferry_cpus_count(core->cpus);
        draw_stripe(self, &stripes[i], part);
    }
    svg_box(self->svg, area, (paint){.fill = NO_COLOUR, .edge = CORE_EDGE, .radius = 1.5});
}

static size_t cores_across(const scene *self, const place *where, double width)
{
    size_t cores = count_cores_in(where, self->machine);
    size_t across = fit_across(cores, width - 2 * PADDING, CORE_WIDTH, CORE_GAP);
    for (size_t even = across; even * 3 >= across * 2; even--)
        if (cores % even == 0)
            return even;
    return across;
}

double node_height(const scene *self, const place *where, double width)
{
    size_t rows = rows_for(count_cores_in(where, self->machine), cores_across(self, where, width));
    return NODE_HEADER + span(rows, self->core_height, CORE_GAP) + PADDING;
}

void draw_node(const scene *self, const place *where, box area)
{
    bool allowed = !where->node_count || where->nodes[0]->allowed;
    colour fill = !allowed ? 0xe6e9ec : where->kind == PLACE_MEMORY ? 0xe9f6ee : WHITE;
    svg_box(self->svg, area, (paint){fill, WIRE, 8, .dashed = !where->node_count || !allowed});
    double centre = area.x + area.width / 2, room = area.width - PADDING;
    svg_text(self->svg, centre, area.y + 22, room,
             (font){where->node_count == 1 ? 15 : 13, allowed ? INK : FAINT_INK, true, true},
             place_title(where).text);
    svg_text(self->svg, centre, area.y + 39, room, (font){12, FAINT_INK, .centred = true},
             place_memory(where).text);

    size_t across = cores_across(self, where, area.width), drawn = 0;
    double left = centre - span(across, CORE_WIDTH, CORE_GAP) / 2;
    for (size_t i = 0; i < self->machine->core_count; i++) {
        if (!place_has_core(where, self->machine->cores[i]))
            continue;
        size_t row = drawn / across, column = drawn++ % across;
        draw_core(self, self->machine->cores[i],
                  (box){left + (double)column * (CORE_WIDTH + CORE_GAP),
                        area.y + NODE_HEADER + (double)row * (self->core_height + CORE_GAP),
                        CORE_WIDTH, self->core_height});
    }
}

static bool has_partitions(const ferry_machine *machine)
{
    for (size_t i = 0; i < machine->gpu_count; i++)
        if (machine->gpus[i]->partition_count)
            return true;
    return false;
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
    box slice = band;
    slice.width /= sliced ? (double)ranks.count : 1;
    for (unsigned i = 0; i < self->rank_count; i++) {
        if (!rank_has_gpu(ferry_plan_rank(self->plan, i), gpu))
            continue;
        svg_box(self->svg, slice, (paint){.fill = rank_colour(self, i), .edge = NO_COLOUR});
        slice.x += slice.width;
        if (!sliced)
            break;
    }
    font how = {12, INK, .centred = true};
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
    svg_text(self->svg, centre, card.y + 23, room, (font){15, INK, true, true},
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
