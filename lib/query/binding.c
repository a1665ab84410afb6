// SPDX-License-Identifier: MIT
/* Reads a binding back from the module. */
#include <memoryids.h>
#include <sys/ioctl.h>

#include "../base/error.h"
#include "../ids/numbering.h"
#include "../os/target.h"
#include "binding.h"

/* Finds the first binding that ends above @addr. Returns 0, or -1 with only errno set. */
int next_binding(int device, struct memid_process process, const char *addr, struct binding *binding)
{
	uint64_t ids[PMBIND_MAX_IDS] = {};
	struct memoryids_binding_args args = {
		.size = sizeof(args),
		.addr = (uintptr_t)addr,
		.ids = (uintptr_t)ids,
		.max_ids = PMBIND_MAX_IDS,
		.process = process,
	};

	if (ioctl(device, MEMORYIDS_IOC_GET_BINDING, &args))
		return -1;
	*binding = (struct binding){ (char *)(uintptr_t)args.start, args.len, { .mode = args.mode, .nr_ids = args.nr_ids } };
	if (args.bind_flags & PMBIND_F_KEEP)
		binding->policy.flags = MEMID_POLICY_KEEP;
	for (size_t i = 0; i < args.nr_ids; i++)
		binding->policy.ids[i] = (uint32_t)ids[i];
	return 0;
}

/* Returns 0, or -1 with only errno set. */
int read_activity(int device, struct memoryids_activity_args *activity)
{
	*activity = (struct memoryids_activity_args){ .size = sizeof(*activity) };
	return ioctl(device, MEMORYIDS_IOC_GET_ACTIVITY, activity);
}

int memid_get_binding(const void *addr, struct memid_policy *policy, void **start, size_t *len)
{
	struct binding binding;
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

	err = next_binding(target.device, THE_CALLER, addr, &binding);
	target_close(&target);
	if (err && errno != ENOENT)
		return fail_system("cannot read the binding at %p", addr);
	if (err || binding.addr > (const char *)addr)
		binding = (struct binding){};

	*policy = binding.policy;
	if (start)
		*start = binding.addr;
	if (len)
		*len = binding.len;
	return stamp_policy(policy);
}
