/* SPDX-License-Identifier: MIT */
#ifndef MEMID_DEVICE_H
#define MEMID_DEVICE_H

#define DEVICE_PATH	"/dev/memoryids"
#define DEVICE_ADVICE	"needs access to " DEVICE_PATH ", which the group memoryids has"

/* What device_open() leaves in *fd if the module is missing or not ours to use. */
#define NO_DEVICE	(-1)

int device_open(int *fd);
void device_close(int fd);

#endif
