/* SPDX-License-Identifier: GPL-2.0 */
/* The ivshmem driver, for the tests that need a pool. */
#ifndef SELFTEST_DRIVER_H
#define SELFTEST_DRIVER_H

#include <stdbool.h>

#define DRIVER		"memoryids_ivshmem"
#define DRIVER_DIR	"/sys/bus/pci/drivers/" DRIVER

/* Loads it anew, and returns whether it took the device. */
bool try_driver(const char *parameters);
void unload_driver(void);

/* The name of the device that it last had. */
const char *pci_name(void);

#endif
