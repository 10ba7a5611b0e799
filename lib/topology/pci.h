/* PCI addresses and UUIDs, by which every API's view of a device is matched. */
#ifndef FERRY_TOPOLOGY_PCI_H
#define FERRY_TOPOLOGY_PCI_H

#include "base/text.h"

#define PCI_TEXT_SIZE 20

typedef struct pci_address {
    uint32_t domain;
    uint8_t bus, device, function;
} pci_address;

/* Reads "[domain:]bus:device.function", with any number of digits. */
bool pci_parse(text address, pci_address *parsed);

int pci_compare(pci_address a, pci_address b);

/* Whether it is a UUID. If so, the prefix that nvidia-smi prints is taken off. */
bool uuid_parse(text *value);

/* Writes the form that sysfs uses, so equal addresses have equal text. */
void pci_format(pci_address address, char formatted[PCI_TEXT_SIZE]);

#endif
