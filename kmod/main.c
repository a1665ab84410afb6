// SPDX-License-Identifier: GPL-2.0
/* memoryids: an id for each kind of physical memory, and ordered binding to them. */
#include <linux/module.h>

#include "api/api.h"
#include "binding/binding.h"
#include "id/discover.h"
#include "source/node.h"

#define CREATE_TRACE_POINTS
#include "include/memoryids_trace.h"

static int __init memid_init(void)
{
	int err;

	memid_node_init();

	err = memid_sysfs_init();
	if (err)
		return err;

	err = memid_discover_init();
	if (err)
		goto exit_sysfs;

	err = memid_binding_init();
	if (err)
		goto exit_discover;

	err = memid_ioctl_init();
	if (err)
		goto exit_binding;

	return 0;

exit_binding:
	memid_binding_exit();
exit_discover:
	memid_discover_exit();
exit_sysfs:
	memid_sysfs_exit();
	memid_destroy_all();
	return err;
}

static void __exit memid_exit(void)
{
	memid_ioctl_exit();
	memid_binding_exit();
	memid_discover_exit();
	memid_sysfs_exit();
	memid_destroy_all();
}

module_init(memid_init);
module_exit(memid_exit);

MODULE_DESCRIPTION("Ids for kinds of physical memory, and ordered binding to them");
MODULE_LICENSE("GPL");
