// SPDX-License-Identifier: MIT
/*
 * The module's device. It is opened for each call and never kept, so the library
 * holds no descriptor for a program to close by mistake, does not pin the
 * module, and notices when it is loaded or unloaded.
 */
#include <fcntl.h>
#include <unistd.h>

#include "device.h"
#include "error.h"

int device_open(int *fd)
{
	*fd = open(DEVICE_PATH, O_RDWR | O_CLOEXEC);
	if (*fd >= 0 || errno == ENOENT || errno == ENODEV || errno == ENXIO || errno == EACCES ||
	    errno == EPERM)
		return 0;
	return fail_system("cannot open " DEVICE_PATH);
}

/* Keeps errno. */
void device_close(int fd)
{
	int saved = errno;

	if (fd != NO_DEVICE)
		close(fd);
	errno = saved;
}
