/* The NICs and disks of one place in a picture, as small labels above it. */
#include "tools/topo/describe.h"
#include "tools/topo/scene.h"

static const double GAP = 6, CHIP_WIDTH = 104, CHIP_HEIGHT = 36;

enum {
    MAX_CHIPS_OF_SORT = 3,
    MAX_CHIPS = 3 * MAX_CHIPS_OF_SORT,
    MOST_CHIPS_TO_WIDEN_FOR = 5,
};

/* Stands for one NIC or disk, or for all of a place's that are of one sort. */
typedef struct chip {
    const ferry_pci_device *first;
    size_t count;
} chip;

static const char *sort_of(const ferry_pci_device *device)
{
    return device->kind == FERRY_PCI_DISK ? "NVMe disk" : device->fabric ? "fabric NIC" : "NIC";
}

static size_t add_chips(const scene *self, const place *where, ferry_pci_kind kind, bool fabric,
                        chip *chips)
{
    device_list devices = devices_of(self->machine, kind);
    size_t count = 0;
    for (size_t i = 0; i < devices.count; i++) {
        const ferry_pci_device *device = devices.at[i];
        if (device->fabric != fabric || !place_has_device(where, self->machine, device))
            continue;
        if (count < MAX_CHIPS_OF_SORT)
            chips[count] = (chip){device, 1};
        count++;
    }
    if (count <= MAX_CHIPS_OF_SORT)
        return count;
    chips[0].count = count;
    return 1;
}

static size_t list_chips(const scene *self, const place *where, chip *chips)
{
    size_t count = add_chips(self, where, FERRY_PCI_NIC, true, chips);
    count += add_chips(self, where, FERRY_PCI_NIC, false, chips + count);
    return count + add_chips(self, where, FERRY_PCI_DISK, false, chips + count);
}

double chips_width(const scene *self, const place *where)
{
    chip chips[MAX_CHIPS];
    size_t count = list_chips(self, where, chips);
    return span(count < MOST_CHIPS_TO_WIDEN_FOR ? count : MOST_CHIPS_TO_WIDEN_FOR, CHIP_WIDTH, GAP);
}

double chips_height(const scene *self, const place *where, double width)
{
    chip chips[MAX_CHIPS];
    size_t count = list_chips(self, where, chips);
    return span(rows_for(count, fit_across(count, width, CHIP_WIDTH, GAP)), CHIP_HEIGHT, GAP);
}

static void draw_chip(const scene *self, chip what, box area)
{
    static const paint disk = {0xf1ebfa, 0x9a7fc7, 6, false}, nic = {0xfdf1dc, 0xd9a441, 6, false};
    double centre = area.x + area.width / 2, room = area.width - GAP;
    const char *sort = sort_of(what.first);
    svg_box(self->svg, area, what.first->kind == FERRY_PCI_DISK ? disk : nic);
    if (what.count > 1) {
        svg_text(self->svg, centre, area.y + 22, room, (font){11, INK, .centred = true},
                 counted(what.count, sort).text);
        return;
    }
    svg_text(self->svg, centre, area.y + 14, room, (font){10, FAINT_INK, .centred = true}, sort);
    svg_text(self->svg, centre, area.y + 29, room, (font){12, INK, .centred = true},
             device_label(what.first));
}

/* The rows are stacked upwards from the bottom of `area`. */
void draw_chips(const scene *self, const place *where, box area, double node_top)
{
    chip chips[MAX_CHIPS];
    size_t count = list_chips(self, where, chips);
    size_t across = fit_across(count, area.width, CHIP_WIDTH, GAP);
    double left = area.x + (area.width - span(across, CHIP_WIDTH, GAP)) / 2;
    for (size_t i = 0; i < count; i++) {
        size_t row = i / across;
        box spot = {left + (double)(i % across) * (CHIP_WIDTH + GAP),
                    area.y + area.height - span(row + 1, CHIP_HEIGHT, GAP), CHIP_WIDTH,
                    CHIP_HEIGHT};
        double stem = spot.x + CHIP_WIDTH / 2, bottom = spot.y + CHIP_HEIGHT;
        svg_line(self->svg, stem, bottom, stem, row ? bottom + GAP : node_top, WIRE, 1.5);
        draw_chip(self, chips[i], spot);
    }
}
