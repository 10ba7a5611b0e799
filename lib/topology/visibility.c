#include "topology/visibility.h"

#include "topology/build.h"

#include <stdlib.h>
#include <string.h>

typedef struct gpu_runtime {
    unsigned vendor;
    const char *variable;
    const char *inner_variables[4]; /* the first that is set chooses among what `variable` leaves */
    const char *families[2];        /* of names that hold its ordinals; else PCI order serves */
    const char *order[2][2]; /* settings that make it count as Ferry does, unless they are set */
} gpu_runtime;

/* Among vendors with equally many GPUs, the first wins. */
static const gpu_runtime runtimes[] = {
    {VENDOR_NVIDIA, "CUDA_VISIBLE_DEVICES", {NULL}, {NULL}, {{"CUDA_DEVICE_ORDER", "PCI_BUS_ID"}}},
    {VENDOR_AMD,
     "ROCR_VISIBLE_DEVICES",
     {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"},
     {"rocm:", "rsmi"},
     {{NULL}}},
    {VENDOR_INTEL,
     "ZE_AFFINITY_MASK",
     {NULL},
     {NULL},
     {{"ZE_ENABLE_PCI_ID_DEVICE_ORDER", "1"}, {"ZE_FLAT_DEVICE_HIERARCHY", "COMPOSITE"}}},
};

static const gpu_runtime *runtime_of(unsigned vendor)
{
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        if (runtimes[i].vendor == vendor)
            return &runtimes[i];
    return NULL;
}

/* A workstation's integrated GPU must not be dealt out beside its real ones. */
static unsigned leading_vendor(const ferry_machine *machine)
{
    unsigned leader = 0;
    size_t best = 0;
    for (size_t i = 0; i < machine->gpu_count; i++) {
        unsigned vendor = machine->gpus[i]->vendor_id;
        const gpu_runtime *runtime = runtime_of(vendor);
        size_t score = runtime ? COUNT_OF(runtimes) - (size_t)(runtime - runtimes) : 0;
        for (size_t j = 0; j < machine->gpu_count; j++)
            score += machine->gpus[j]->vendor_id == vendor ? COUNT_OF(runtimes) + 1 : 0;
        leader = score > best ? vendor : leader;
        best = max_size(best, score);
    }
    return leader;
}

/* A family of names, such as "rsmi3", that this machine has the runtime's ordinals in; or NULL. */
static const char *family_in_use(const ferry_machine *machine, const gpu_runtime *runtime)
{
    for (size_t i = 0; runtime && i < COUNT_OF(runtime->families) && runtime->families[i]; i++)
        for (size_t j = 0; j < machine->gpu_count; j++)
            if (device_name_like(machine->gpus[j], runtime->families[i]))
                return runtime->families[i];
    return NULL;
}

static void add_units(visible_gpus *visible, const ferry_pci_device *gpu, const char *family,
                      size_t index, arena *memory)
{
    bool tiled = gpu->vendor_id == VENDOR_INTEL && gpu->partition_count;
    for (size_t i = 0; family && i < gpu->name_count; i++)
        if (name_is_like(gpu->names[i], family))
            visible->units[visible->count++] =
                (gpu_unit){gpu, gpu->partition_count ? gpu->names[i] : NULL,
                           gpu->names[i] + strlen(family), NULL};
    for (size_t i = 0; tiled && i < gpu->partition_count; i++)
        visible->units[visible->count++] =
            (gpu_unit){gpu, gpu->partitions[i], arena_text(memory, "%zu.%zu", index, i), NULL};
    if (!family && !tiled)
        visible->units[visible->count++] =
            (gpu_unit){gpu, NULL, arena_text(memory, "%zu", index), gpu->uuid};
}

static int by_token(const void *a, const void *b)
{
    return strverscmp(((const gpu_unit *)a)->token, ((const gpu_unit *)b)->token);
}

/* By its number or the start of its UUID. A GPU's number names its tiles, and a tile's its GPU. */
static bool is_named(const gpu_unit *unit, text name)
{
    text token = text_of(unit->token), uuid = text_of(unit->uuid ? unit->uuid : "");
    if (text_skip(&name, "GPU-"))
        return name.length && name.length <= uuid.length &&
               !strncasecmp(name.start, uuid.start, name.length);
    text tile = name, gpu = text_field(&token, '.'), named_gpu = text_field(&tile, '.');
    if (token.start && tile.start)
        return text_is(name, unit->token);
    return gpu.length == named_gpu.length && !memcmp(gpu.start, named_gpu.start, gpu.length);
}

static bool is_listed(const gpu_unit *units, size_t count, const gpu_unit *unit)
{
    for (size_t i = 0; i < count; i++)
        if (units[i].gpu == unit->gpu && units[i].partition == unit->partition)
            return true;
    return false;
}

/* Like the runtimes, this stops at the first entry that names nothing. */
static ferry_status keep_listed(visible_gpus *visible, const char *list, bool by_position,
                                arena *memory)
{
    gpu_unit *kept;
    ARENA_NEW(memory, kept, visible->count);
    size_t count = 0;
    for (text rest = text_of(list); rest.length;) {
        text name = text_field(&rest, ',');
        uint64_t position = UINT64_MAX;
        text_number(name, 10, INT32_MAX, &position);
        size_t before = count;
        for (size_t i = 0; i < visible->count; i++) {
            const gpu_unit *unit = &visible->units[i];
            if (!(by_position ? i == position : is_named(unit, name)) ||
                is_listed(kept, count, unit))
                continue;
            kept[count++] = *unit;
            if (!by_position && !unit->partition)
                kept[count - 1].token = arena_text(memory, "%.*s", TEXT_ARGS(name));
            if (!unit->partition &&
                strchr(kept[count - 1].token, '.')) /* a tile that only the user knows of */
                kept[count - 1].partition = kept[count - 1].token;
        }
        if (count == before)
            break;
    }
    visible->units = kept;
    visible->count = count;
    return FERRY_OK;
}

/* The driver has applied the variable, and the device cgroup too. */
static ferry_status take_from_cuda(const topology *machine, const sighting *seen, size_t count,
                                   arena *memory, visible_gpus *visible)
{
    *visible = (visible_gpus){.runtime = runtime_of(VENDOR_NVIDIA), .from_driver = true};
    ARENA_NEW(memory, visible->units, count);
    const char *list = getenv(visible->runtime->variable);
    text rest = text_of(list ? list : "");
    for (size_t i = 0; i < count; i++) {
        const pci_device *gpu = topology_gpu_at(machine, seen[i].address);
        text entry = text_field(&rest, ',');
        if (!gpu)
            return fail(FERRY_DEVICE_NOT_FOUND, "%s is not in the machine's topology",
                        seen[i].name);
        visible->units[visible->count++] = (gpu_unit){
            &gpu->info, gpu->info.partition_count ? arena_text(memory, "%s", seen[i].name) : NULL,
            entry.length ? arena_text(memory, "%.*s", TEXT_ARGS(entry))
                         : arena_text(memory, "%zu", i),
            seen[i].uuid ? arena_text(memory, "%s", seen[i].uuid) : NULL};
    }
    return FERRY_OK;
}

ferry_status visible_gpus_find(const topology *machine, const sighting *by_cuda, size_t cuda_count,
                               arena *memory, visible_gpus *visible)
{
    if (cuda_count && machine->info.live)
        return take_from_cuda(machine, by_cuda, cuda_count, memory, visible);
    const ferry_machine *info = &machine->info;
    unsigned vendor = leading_vendor(info);
    const gpu_runtime *runtime = runtime_of(vendor);
    const char *family = family_in_use(info, runtime), *list = NULL;
    size_t room = 0;
    for (size_t i = 0; i < info->gpu_count; i++)
        room += 1 + info->gpus[i]->name_count;
    *visible = (visible_gpus){.runtime = runtime};
    ARENA_NEW(memory, visible->units, room);
    for (size_t i = 0, index = 0; i < info->gpu_count; i++)
        if (info->gpus[i]->vendor_id == vendor)
            add_units(visible, info->gpus[i], family, index++, memory);
    qsort(visible->units, visible->count, sizeof *visible->units, by_token);

    /* In any other hierarchy Level Zero counts tiles, which only its own library can list. */
    const char *hierarchy = vendor == VENDOR_INTEL ? getenv("ZE_FLAT_DEVICE_HIERARCHY") : NULL;
    if (hierarchy && !text_is(text_trim(text_of(hierarchy)), "COMPOSITE"))
        *visible = (visible_gpus){0};
    if (!visible->count)
        return FERRY_OK;
    /* Level Zero takes an empty mask for none at all. */
    if (runtime && (list = getenv(runtime->variable)) && (*list || vendor != VENDOR_INTEL))
        TRY(keep_listed(visible, list, false, memory));
    for (size_t i = 0; runtime && runtime->inner_variables[i]; i++)
        if ((list = getenv(runtime->inner_variables[i])))
            return keep_listed(visible, list, true, memory);
    return FERRY_OK;
}

static int by_address(const void *a, const void *b)
{
    return pci_compare(pci_device_of(((const gpu_offer *)a)->device)->address,
                       pci_device_of(((const gpu_offer *)b)->device)->address);
}

ferry_status visible_gpus_offer(const visible_gpus *visible, bool one_by_one, arena *memory,
                                const gpu_offer **offers, size_t *count)
{
    gpu_offer *list;
    ARENA_NEW(memory, list, visible->count);
    *offers = list;
    *count = 0;
    for (const gpu_unit *unit = visible->units; unit < visible->units + visible->count; unit++) {
        gpu_offer *offer = list;
        while (offer->device && (one_by_one || offer->device != unit->gpu))
            offer++;
        if (!offer->device) {
            ARENA_NEW(memory, offer->partitions, visible->count);
            offer->device = unit->gpu;
            ++*count;
        }
        if (unit->partition)
            ((const char **)offer->partitions)[offer->partition_count++] = unit->partition;
    }
    if (!one_by_one) /* so that the ranks get what a plan of the machine shows */
        qsort(list, *count, sizeof *list, by_address);
    return FERRY_OK;
}

static bool belongs_to(const gpu_unit *unit, const ferry_rank_gpu *gpu)
{
    bool belongs = !unit->partition;
    for (size_t i = 0; i < gpu->partition_count; i++)
        belongs |= gpu->partitions[i] == unit->partition;
    return belongs && unit->gpu == gpu->device;
}

static ferry_status list_settings(const visible_gpus *visible, const char *tokens,
                                  const char *positions, arena *memory, ferry_rank *rank)
{
    const gpu_runtime *runtime = visible->runtime;
    const char **settings;
    ARENA_NEW(memory, settings, 1 + COUNT_OF(runtime->inner_variables) + COUNT_OF(runtime->order));
    rank->visibility = settings;
    *settings++ = arena_text(memory, "%s=%s", runtime->variable, tokens);
    for (const char *const *inner = runtime->inner_variables; *inner; inner++)
        if (getenv(*inner))
            *settings++ = arena_text(memory, "%s=%s", *inner, positions);
    /* Numbers that the driver or the user gave already follow the order in force. */
    bool numbered_here = !visible->from_driver && !getenv(runtime->variable);
    for (size_t i = 0; numbered_here && i < COUNT_OF(runtime->order) && runtime->order[i][0]; i++)
        if (!getenv(runtime->order[i][0]))
            *settings++ = arena_text(memory, "%s=%s", runtime->order[i][0], runtime->order[i][1]);
    return FERRY_OK;
}

ferry_status visible_gpus_apply(const visible_gpus *visible, bool narrow, arena *memory,
                                ferry_rank *rank)
{
    const char *tokens = "", *positions = "";
    size_t count = 0;
    for (size_t i = 0; i < rank->gpu_count; i++) {
        ferry_rank_gpu *gpu = (ferry_rank_gpu *)rank->gpus[i];
        for (size_t ordinal = 0; ordinal < visible->count; ordinal++) {
            const gpu_unit *unit = &visible->units[ordinal];
            if (!belongs_to(unit, gpu))
                continue;
            if (visible->from_driver && gpu->cuda_ordinal < 0) {
                gpu->cuda_ordinal = (int)ordinal;
                gpu->uuid = unit->uuid ? unit->uuid : gpu->uuid;
            }
            tokens = arena_text(memory, "%s%s%s", tokens, count ? "," : "", unit->token);
            positions = arena_text(memory, "%s%s%zu", positions, count ? "," : "", count);
            count++;
        }
    }
    if (narrow && count && visible->runtime)
        TRY(list_settings(visible, tokens, positions, memory, rank));
    return arena_check(memory);
}
