#include "topology/pci.h"

#include <stdio.h>

bool pci_parse(text address, pci_address *parsed)
{
    text slot = text_field(&address, '.');
    text fields[3] = {text_field(&slot, ':'), text_field(&slot, ':'), text_trim(slot)};
    bool has_domain = slot.start != NULL;

    uint64_t domain = 0, bus = 0, device = 0, function = 0;
    if ((has_domain && !text_number(fields[0], 16, UINT32_MAX, &domain)) ||
        !text_number(fields[has_domain], 16, 0xff, &bus) ||
        !text_number(fields[has_domain + 1], 16, 0x1f, &device) ||
        !text_number(text_trim(address), 16, 7, &function))
        return false;
    *parsed = (pci_address){(uint32_t)domain, (uint8_t)bus, (uint8_t)device, (uint8_t)function};
    return true;
}

void pci_format(pci_address address, char formatted[PCI_TEXT_SIZE])
{
    snprintf(formatted, PCI_TEXT_SIZE, "%04x:%02x:%02x.%x", address.domain, address.bus,
             address.device, address.function);
}

static uint64_t as_number(pci_address address)
{
    return (uint64_t)address.domain << 16 | (unsigned)address.bus << 8 |
           (unsigned)address.device << 3 | address.function;
}

int pci_compare(pci_address a, pci_address b)
{
    return (as_number(a) > as_number(b)) - (as_number(a) < as_number(b));
}

bool uuid_parse(text *value)
{
    static const char form[] = "........-....-....-....-............";
    text uuid = *value;
    if (!text_skip(&uuid, "gpu-"))
        text_skip(&uuid, "mig-");
    if (uuid.length != sizeof form - 1)
        return false;
    uint64_t digit = 0;
    for (size_t i = 0; i < uuid.length; i++)
        if (form[i] == '-' ? uuid.start[i] != '-'
                           : !text_number((text){uuid.start + i, 1}, 16, 15, &digit))
            return false;
    *value = uuid;
    return true;
}
