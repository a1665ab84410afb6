/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_IOCTL_H
#define MEMID_IOCTL_H

int memid_ioctl_init(void);
void memid_ioctl_exit(void);

#endif
