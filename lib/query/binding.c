// SPDX-License-Identifier: MIT
/* Reads a binding back from the module. */
#include <memoryids.h>
#include <sys/ioctl.h>

#include "../base/error.h"
#include "../ids/numbering.h"
#include "../os/target.h"

int memid_get_binding(const void *addr, struct memid_policy *policy, void **start, size_t *len)
{
	uint64_t ids[PMBIND_MAX_IDS] = {};
	struct memoryids_binding_args args = {
		.size = sizeof(args),
		.addr = (uintptr_t)addr,
		.ids = (uintptr_t)ids,
		.max_ids = PMBIND_MAX_IDS,
	};
	struct target target;
	int err;

	if (!policy)
		return fail(EINVAL, "memid_get_binding() needs a policy to fill");
	if (target_open(&target))
		return -1;
	if (!target_has_device(&target) && memid_has_module())
		return fail(EACCES, "reading a binding " DEVICE_ADVICE);
	if (!target_has_device(&target))
		return fail(EOPNOTSUPP, "only the module keeps bindings, and it is not loaded");

	err = ioctl(target.device, MEMORYIDS_IOC_GET_BINDING, &args);
	target_close(&target);
	if (err && errno != ENOENT)
		return fail_system("cannot read the binding at %p", addr);

	/* Where there is none, the module gives the next binding above. */
	if (err || args.start > (uintptr_t)addr)
		args = (struct memoryids_binding_args){};

	*policy = (struct memid_policy){ .mode = args.mode, .nr_ids = args.nr_ids };
	if (args.bind_flags & PMBIND_F_KEEP)
		policy->flags = MEMID_POLICY_KEEP;
	for (size_t i = 0; i < args.nr_ids; i++)
		policy->ids[i] = (uint32_t)ids[i];
	if (start)
		*start = (void *)(uintptr_t)args.start;
	if (len)
		*len = args.len;
	return stamp_policy(policy);
}
