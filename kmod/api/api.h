/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_API_H
#define MEMID_API_H

#include <linux/types.h>

/* ioctl.c */
int memid_ioctl_init(void);
void memid_ioctl_exit(void);

/* sysfs.c */
int memid_sysfs_init(void);
void memid_sysfs_exit(void);
u32 memid_sysfs_inode(void);

#endif
