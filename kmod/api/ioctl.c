// SPDX-License-Identifier: GPL-2.0
/* /dev/memoryids: copies and checks the arguments. An open file holds no state. */
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "../binding/binding.h"
#include "../id/class.h"
#include "../id/topology.h"
#include "../include/accessed.h"
#include "../mm/scan.h"
#include "../place/place.h"
#include "../place/query.h"
#include "../place/sample.h"
#include "../source/node.h"
#include "../source/source.h"
#include "api.h"

#define PLACING_FLAGS	(PMBIND_F_STRICT | PMBIND_F_MOVE | PMBIND_F_MOVE_ALL | PMBIND_F_POPULATE)
#define EXACT_FLAGS	(PMBIND_F_MOVE | PMBIND_F_POPULATE | PMBIND_F_KEEP | PMBIND_F_DEFER)
#define WHILE_FLAGS	(PMBIND_F_WHILE_KEPT | PMBIND_F_WHILE_UNBOUND)
#define KNOWN_FLAGS	(PLACING_FLAGS | EXACT_FLAGS | WHILE_FLAGS | PMBIND_F_NO_SPLIT)
#define MOVING_FLAGS	(PMBIND_F_MOVE | PMBIND_F_MOVE_ALL)
#define OUTSIDE_FLAGS	(MOVING_FLAGS | PMBIND_F_STRICT | PMBIND_F_NO_SPLIT)

#define WINDOW_FLAGS	(MEMORYIDS_SAMPLE_F_CLEAR | MEMORYIDS_SAMPLE_F_READ)
#define ORDER_FLAGS	(MEMORYIDS_SAMPLE_F_READ | MEMORYIDS_SAMPLE_F_ORDERS)

union any_args {
	struct pmbind_args pmbind;
	struct memoryids_where_args where;
	struct memoryids_binding_args binding;
	struct memoryids_activity_args activity;
	struct memoryids_advice_args advice;
	struct memoryids_id_args id;
	struct memoryids_room_args room;
	struct memoryids_features_args features;
	struct memoryids_sample_args sample;
	struct memoryids_defer_args defer;
};

static int memid_check_range(u64 addr, u64 len, unsigned long *start, unsigned long *end)
{
	*start = untagged_addr(addr);
	*end = *start + PAGE_ALIGN(len);

	if (!PAGE_ALIGNED(addr) || PAGE_ALIGN(len) < len || *end < *start)
		return -EINVAL;
	return 0;
}

static int memid_check_flags(u32 flags)
{
	if (flags & ~KNOWN_FLAGS)
		return -EINVAL;
	if ((flags & PMBIND_F_MOVE_ALL) && !capable(CAP_SYS_NICE))
		return -EPERM;
	return 0;
}

/* An outsider and a rebalancer only move pages. They charge for none, and leave no state. */
static bool memid_only_moves(const struct pmbind_args *args)
{
	return args->process.tid || (args->flags & WHILE_FLAGS);
}

static bool memid_is_plain_move(const struct pmbind_args *args)
{
	u32 condition = args->process.tid ? PMBIND_F_WHILE_UNBOUND : PMBIND_F_WHILE_KEPT;

	return args->mode != PMBIND_DEFAULT && (args->flags & MOVING_FLAGS) &&
	       !(args->flags & ~(OUTSIDE_FLAGS | condition));
}

static unsigned int memid_bind_flags(const struct pmbind_args *args)
{
	/* Without a list, no resident page is in the wrong place. */
	if (args->mode == PMBIND_DEFAULT)
		return args->flags & PMBIND_F_POPULATE;
	return args->flags | (args->flags & PMBIND_F_MOVE_ALL ? PMBIND_F_MOVE : 0);
}

static int memid_bind_put_placed(const struct pmbind_args *args,
				 const struct memid_request *request)
{
	if (args->placed && copy_to_user(u64_to_user_ptr(args->placed), request->placed,
					 flex_array_size(request, placed, args->nr_ids)))
		return -EFAULT;
	return 0;
}

/* The caller could forge the counts of an earlier call, but they only decide its own errno. */
static int memid_bind_resume(const struct pmbind_args *args, struct memid_request *request)
{
	u64 offset = args->resume - args->addr;

	if (!PAGE_ALIGNED(offset) || offset > request->end - request->addr ||
	    args->nr_full > args->nr_ids)
		return -EINVAL;
	if (args->placed && copy_from_user(request->placed, u64_to_user_ptr(args->placed),
					   flex_array_size(request, placed, args->nr_ids)))
		return -EFAULT;

	request->addr += offset;
	request->start = request->addr;
	request->nr_full = args->nr_full;
	memcpy(request->report.left, args->report.left, sizeof(args->report.left));
	request->report.off_list = args->report.off_list;
	return 0;
}

static int memid_bind_start(const struct pmbind_args *args, struct memid_request *request)
{
	int err;

	err = memid_policy_describe(request->target, request->policy, u64_to_user_ptr(args->nodes),
				    u64_to_user_ptr(args->sources));
	if (err)
		return err;

	if (args->mode == PMBIND_BIND && !memid_policy_is_nodes(request->policy) &&
	    !(request->flags & EXACT_FLAGS))
		return -EOPNOTSUPP;

	/* Fail on a bad pointer now, before anything has changed. */
	err = memid_bind_put_placed(args, request);
	if (err || request->addr == request->end || memid_only_moves(args))
		return err;
	return memid_binding_set(request->target, request->addr, request->end, request->policy);
}

static int memid_bind_result(const struct memid_request *request)
{
	const u64 *left = request->report.left;

	if (request->policy->mode == PMBIND_BIND &&
	    (left[PMBIND_LEFT_NO_ROOM] || left[PMBIND_LEFT_QUOTA]))
		return -ENOMEM;
	if ((request->flags & PMBIND_F_STRICT) && request->report.off_list)
		return -EIO;
	return 0;
}

static int memid_bind_run(struct pmbind_args *args, struct memid_request *request)
{
	unsigned long start = request->addr;
	int err;

	err = args->resume ? memid_bind_resume(args, request) : memid_bind_start(args, request);
	if (err)
		return err;

	/* An outsider runs in another address space, so its own threads cost no TLB flushes. */
	if (!memid_only_moves(args))
		request->threads = min_t(u32, args->threads ?: PMBIND_USUAL_THREADS,
					 PMBIND_MAX_THREADS);
	if ((request->flags & PLACING_FLAGS) && request->addr < request->end)
		err = memid_place(request);

	args->resume = 0;
	if (err == -ERESTARTSYS || err == -ERESTARTNOINTR)
		args->resume = args->addr + (request->addr - start);
	args->ran_out = request->ran_out;
	args->nr_full = request->nr_full;
	if (args->mode == PMBIND_DEFAULT)
		memset(&request->report, 0, sizeof(request->report));
	args->report = request->report;
	return memid_bind_put_placed(args, request) ?: err ?: memid_bind_result(request);
}

static int memid_ioctl_pmbind(struct memid_target *target, union any_args *any)
{
	struct pmbind_args *args = &any->pmbind;
	struct memid_request *request;
	struct memid_policy *policy;
	unsigned long start, end;
	int err;

	if (args->pad || args->pad1 || args->pad2)
		return -EINVAL;
	if (memid_only_moves(args) && !memid_is_plain_move(args))
		return -EINVAL;

	err = memid_check_flags(args->flags) ?:
	      memid_check_range(args->addr, args->len, &start, &end);
	if (err)
		return err;

	policy = memid_policy_from_user(target, args->mode, memid_bind_flags(args) & PMBIND_F_KEEP,
					u64_to_user_ptr(args->ids), args->nr_ids);
	if (IS_ERR(policy))
		return PTR_ERR(policy);

	request = memid_request_new(target, policy, start, end, memid_bind_flags(args));
	err = request ? memid_bind_run(args, request) : -ENOMEM;
	kfree(request);
	memid_policy_put(policy);
	return err;
}

static int memid_ioctl_where(struct memid_target *target, union any_args *any)
{
	struct memoryids_where_args *args = &any->where;
	unsigned long start, end;
	long ret;

	if ((args->flags & ~MEMORYIDS_WHERE_F_RUNS) || !args->max_extents)
		return -EINVAL;

	ret = memid_check_range(args->addr, args->len, &start, &end);
	if (!ret && start < end)
		ret = memid_where(target, start, end, args->flags & MEMORYIDS_WHERE_F_RUNS,
				  u64_to_user_ptr(args->extents), args->max_extents);
	if (ret < 0)
		return ret;

	args->nr_extents = ret;
	return 0;
}

static int memid_ioctl_get_binding(struct memid_target *target, union any_args *any)
{
	struct memoryids_binding_args *args = &any->binding;
	u64 __user *ids = u64_to_user_ptr(args->ids);
	struct memid_binding binding;
	unsigned int i;
	int err = 0;

	if (args->flags)
		return -EINVAL;
	if (!memid_binding_find(target, untagged_addr(args->addr), &binding))
		return -ENOENT;

	args->start = binding.start;
	args->len = binding.end - binding.start;
	args->mode = binding.policy->mode;
	args->bind_flags = binding.policy->keep ? PMBIND_F_KEEP : 0;
	args->nr_ids = binding.policy->nr_ids;
	for (i = 0; i < min(args->max_ids, args->nr_ids) && !err; i++)
		err = put_user(binding.policy->ids[i]->number, ids + i);

	memid_policy_put(binding.policy);
	return err;
}

static int memid_ioctl_get_activity(struct memid_target *target, union any_args *any)
{
	if (any->activity.flags)
		return -EINVAL;
	memid_binding_activity(target, &any->activity);
	return 0;
}

static int memid_ioctl_get_advice(struct memid_target *target, union any_args *any)
{
	struct memoryids_advice_args *args = &any->advice;

	if (args->flags)
		return -EINVAL;
	return memid_advice(target, untagged_addr(args->addr), &args->len, &args->advice);
}

/* Returns the cpulist, for the caller to free. The lock keeps the id online, and so its node. */
static char *memid_describe_next_id(struct memoryids_id_args *args)
{
	const struct memid *id = memid_next_online(args->id);

	lockdep_assert_held(&memid_lock);
	if (!id)
		return ERR_PTR(-ENOENT);

	args->id = id->number;
	args->bytes = PFN_PHYS(id->nr_pages);
	args->node = id->nid;
	args->source = memid_source_of(id)->kind;
	args->read_bandwidth = READ_ONCE(id->perf[MEMID_READ_BANDWIDTH]);
	args->read_latency = READ_ONCE(id->perf[MEMID_READ_LATENCY]);
	strscpy(args->class_name, memid_class_name(id), sizeof(args->class_name));
	return memid_node_cpulist(id->nid) ?: ERR_PTR(-ENOMEM);
}

static int memid_ioctl_next_id(struct memid_target *target, union any_args *any)
{
	struct memoryids_id_args *args = &any->id;
	char *cpulist;
	size_t size;
	int err;

	if (args->flags)
		return -EINVAL;

	err = mutex_lock_killable(&memid_lock);
	if (err)
		return err;
	cpulist = memid_describe_next_id(args);
	mutex_unlock(&memid_lock);
	if (IS_ERR(cpulist))
		return PTR_ERR(cpulist);

	size = strlen(cpulist) + 1;
	if (size > args->cpulist_size)
		err = -ERANGE;
	else if (copy_to_user(u64_to_user_ptr(args->cpulist), cpulist, size))
		err = -EFAULT;
	kfree(cpulist);
	return err;
}

static int memid_ioctl_get_room(struct memid_target *target, union any_args *any)
{
	struct memoryids_room_args *args = &any->room;
	const struct memid *id = memid_find(args->id);

	if (args->flags & ~MEMORYIDS_ROOM_F_DRAIN)
		return -EINVAL;
	if (!id)
		return -ENODEV;

	args->room = 0;
	args->free = 0;
	if (!memid_target_can_use(target, id))
		return 0;
	if ((args->flags & MEMORYIDS_ROOM_F_DRAIN) && memid_is_node(id))
		memid_drain_node(id->nid);
	args->room = PFN_PHYS(memid_source_of(id)->room(id));
	if (memid_is_node(id))
		args->free = min(args->room, PFN_PHYS(memid_node_levels(id->nid).above_high));
	return 0;
}

static int memid_ioctl_sample(struct memid_target *target, union any_args *any)
{
	struct memoryids_sample_args *args = &any->sample;

	if (!MEMID_SAMPLES_ACCESSES)
		return -EOPNOTSUPP;
	if (!args->flags || !args->nr_probes ||
	    ((args->flags & ~WINDOW_FLAGS) && args->flags != ORDER_FLAGS))
		return -EINVAL;
	if (args->window > (args->flags == WINDOW_FLAGS ? MEMORYIDS_MAX_WINDOW : 0))
		return -EINVAL;
	return args->nr_probes > MEMORYIDS_MAX_PROBES ? -E2BIG : memid_sample(target, args);
}

static int memid_ioctl_defer_balancing(struct memid_target *target, union any_args *any)
{
	if (any->defer.flags)
		return -EINVAL;
	memid_target_defer_balancing(target, MEMORYIDS_DEFER_SECONDS * HZ);
	return 0;
}

static int memid_ioctl_get_features(struct memid_target *target, union any_args *any)
{
	any->features.features = MEMORYIDS_FEATURE_OTHER_PROCESSES |
		(MEMID_SAMPLES_ACCESSES ? MEMORYIDS_FEATURE_SAMPLING : 0) |
		(MEMID_MOVES_HUGE_PAGES ? MEMORYIDS_FEATURE_MOVES_HUGE_PAGES : 0) |
		(IS_ENABLED(CONFIG_DEVICE_PRIVATE) ? MEMORYIDS_FEATURE_NONCOHERENT_POOLS : 0);
	any->features.instance = memid_sysfs_inode();
	return any->features.flags || any->features.pad ? -EINVAL : 0;
}

/* @min_size is the size of the argument when it was first released. */
static const struct command {
	unsigned int number;
	int (*run)(struct memid_target *target, union any_args *args);
	size_t size;
	size_t min_size;
} commands[] = {
	{ MEMORYIDS_IOC_PMBIND, memid_ioctl_pmbind, sizeof(struct pmbind_args),
	  offsetofend(struct pmbind_args, report) },
	{ MEMORYIDS_IOC_WHERE, memid_ioctl_where, sizeof(struct memoryids_where_args),
	  offsetofend(struct memoryids_where_args, nr_extents) },
	{ MEMORYIDS_IOC_GET_BINDING, memid_ioctl_get_binding, sizeof(struct memoryids_binding_args),
	  offsetofend(struct memoryids_binding_args, bind_flags) },
	{ MEMORYIDS_IOC_GET_ADVICE, memid_ioctl_get_advice, sizeof(struct memoryids_advice_args),
	  offsetofend(struct memoryids_advice_args, advice) },
	{ MEMORYIDS_IOC_GET_ROOM, memid_ioctl_get_room, sizeof(struct memoryids_room_args),
	  offsetofend(struct memoryids_room_args, free) },
	{ MEMORYIDS_IOC_GET_FEATURES, memid_ioctl_get_features,
	  sizeof(struct memoryids_features_args),
	  offsetofend(struct memoryids_features_args, features) },
	{ MEMORYIDS_IOC_SAMPLE, memid_ioctl_sample, sizeof(struct memoryids_sample_args),
	  offsetofend(struct memoryids_sample_args, process) },
	{ MEMORYIDS_IOC_DEFER_BALANCING, memid_ioctl_defer_balancing,
	  sizeof(struct memoryids_defer_args), offsetofend(struct memoryids_defer_args, process) },
	{ MEMORYIDS_IOC_GET_ACTIVITY, memid_ioctl_get_activity,
	  sizeof(struct memoryids_activity_args),
	  offsetofend(struct memoryids_activity_args, changes) },
	{ MEMORYIDS_IOC_NEXT_ID, memid_ioctl_next_id, sizeof(struct memoryids_id_args),
	  offsetofend(struct memoryids_id_args, class_name) },
};

static struct memid_process memid_process_named(unsigned int number, const union any_args *args)
{
	switch (number) {
	case MEMORYIDS_IOC_PMBIND:
		return args->pmbind.process;
	case MEMORYIDS_IOC_WHERE:
		return args->where.process;
	case MEMORYIDS_IOC_GET_BINDING:
		return args->binding.process;
	case MEMORYIDS_IOC_SAMPLE:
		return args->sample.process;
	case MEMORYIDS_IOC_DEFER_BALANCING:
		return args->defer.process;
	default:
		return (struct memid_process){};
	}
}

static int memid_ioctl_run(const struct command *command, union any_args *args)
{
	struct memid_process process = memid_process_named(command->number, args);
	struct memid_target target;
	int err;

	if (!process.tid) {
		memid_target_of_caller(&target);
		return process.pagemap ? -EINVAL : command->run(&target, args);
	}

	err = memid_target_get(&target, process.tid, process.pagemap);
	if (err)
		return err;
	err = command->run(&target, args);
	memid_target_put(&target);
	return err;
}

static int memid_ioctl_dispatch(const struct command *command, void __user *user_args)
{
	union any_args args;
	size_t known;
	u32 size;
	int err;

	if (get_user(size, (u32 __user *)user_args))
		return -EFAULT;
	if (size < command->min_size)
		return -EINVAL;
	if (size > PAGE_SIZE)
		return -E2BIG;

	err = copy_struct_from_user(&args, command->size, user_args, size);
	if (err)
		return err;

	/* Fail on a read-only argument now, before anything has changed. */
	known = min_t(size_t, size, command->size);
	if (copy_to_user(user_args, &args, known))
		return -EFAULT;

	err = memid_ioctl_run(command, &args);
	return copy_to_user(user_args, &args, known) ? -EFAULT : err;
}

static long memid_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(commands); i++)
		if (commands[i].number == number)
			return memid_ioctl_dispatch(&commands[i], (void __user *)arg);
	return -ENOTTY;
}

static const struct file_operations memid_fops = {
	.owner = THIS_MODULE,
	.open = nonseekable_open,
	.unlocked_ioctl = memid_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

/*
 * Access is restricted, because a user who holds a huge page's lock at the wrong moment makes
 * migrate_vma_setup() leak the page, and no module can prevent that.
 */
static struct miscdevice memid_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "memoryids",
	.fops = &memid_fops,
	.mode = 0660,
};

int memid_ioctl_init(void)
{
	return misc_register(&memid_device);
}

void memid_ioctl_exit(void)
{
	misc_deregister(&memid_device);
}
