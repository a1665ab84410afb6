// SPDX-License-Identifier: GPL-2.0
#include <glob.h>
#include <stdio.h>

#include "driver.h"
#include "kernel.h"

static char name[16];

void unload_driver(void)
{
	if (exists("/sys/module/" DRIVER) && shell("rmmod " DRIVER))
		die("cannot unload the driver");
}

bool try_driver(const char *parameters)
{
	glob_t devices;

	/* If it does not take the device, it says why. */
	unload_driver();
	write_text("<4>guest: expecting a refusal\n", "/dev/kmsg");
	if (shell("modprobe " DRIVER " %s", parameters))
		die("cannot load the driver");
	write_text("<4>guest: the refusal is over\n", "/dev/kmsg");

	if (glob(DRIVER_DIR "/0000:*", 0, NULL, &devices))
		return false;
	snprintf(name, sizeof(name), "%s", devices.gl_pathv[0] + sizeof(DRIVER_DIR));
	globfree(&devices);
	return true;
}

const char *pci_name(void)
{
	return name;
}
