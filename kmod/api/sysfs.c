// SPDX-License-Identifier: GPL-2.0
/*
 * /sys/devices/system/memoryids. An id's directory is removed under memid_lock,
 * and removal waits for readers, so no attribute of an id may take that lock.
 */
#include <linux/device.h>
#include <linux/notifier.h>
#include <linux/slab.h>

#include "../id/class.h"
#include "../id/discover.h"
#include "../id/topology.h"
#include "../source/source.h"
#include "api.h"

/* Like DEVICE_ATTR_RO() and the others, for callbacks that have our prefix. */
#define MEMID_ATTR(name, mode, show, store) \
	struct device_attribute dev_attr_##name = __ATTR(name, mode, show, store)
#define MEMID_ATTR_RO(name)	  MEMID_ATTR(name, 0444, memid_sysfs_##name##_show, NULL)
#define MEMID_ATTR_ADMIN_RO(name) MEMID_ATTR(name, 0400, memid_sysfs_##name##_show, NULL)
#define MEMID_ATTR_WO(name)	  MEMID_ATTR(name, 0200, NULL, memid_sysfs_##name##_store)
#define MEMID_ATTR_RW(name) \
	struct device_attribute dev_attr_##name = \
		__ATTR(name, 0644, memid_sysfs_##name##_show, memid_sysfs_##name##_store)

struct perf_attribute {
	struct device_attribute attr;
	enum memid_perf which;
};

static const char *const origin_names[] = {
	[MEMID_ORIGIN_RAM]	= "ram",
	[MEMID_ORIGIN_PMEM]	= "pmem",
	[MEMID_ORIGIN_CXL]	= "cxl",
	[MEMID_ORIGIN_DECLARED]	= "declared",
	[MEMID_ORIGIN_DEVICE]	= "device",
};

static struct memid *memid_dev_id(const struct device *dev)
{
	return dev_get_drvdata(dev);
}

/* Numbers change at a reboot, so a udev rule needs these to recognise an id. */
static int memid_sysfs_uevent(memid_uevent_const struct device *dev, struct kobj_uevent_env *env)
{
	const struct memid *id = memid_dev_id(dev);

	return add_uevent_var(env, "MEMID_NODE=%d", id->nid) ?:
	       add_uevent_var(env, "MEMID_ORIGIN=%s", origin_names[id->origin]) ?:
	       add_uevent_var(env, "MEMID_NAME=%s", id->name);
}

static struct bus_type memid_bus = {
	.name = "memoryids",
	.dev_name = "memoryid",
	.uevent = memid_sysfs_uevent,
};

static ssize_t memid_sysfs_class_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", memid_class_name(memid_dev_id(dev)));
}

static ssize_t memid_sysfs_class_store(struct device *dev, struct device_attribute *attr,
				       const char *buf, size_t count)
{
	int class = memid_class_parse(buf);

	if (class < 0)
		return class;
	WRITE_ONCE(memid_dev_id(dev)->class, class);
	return count;
}
static MEMID_ATTR_RW(class);

static ssize_t memid_sysfs_class_reason_show(struct device *dev, struct device_attribute *attr,
					     char *buf)
{
	return sysfs_emit(buf, "%s\n", memid_class_reason(memid_dev_id(dev)));
}
static MEMID_ATTR_RO(class_reason);

static ssize_t memid_sysfs_class_evidence_show(struct device *dev, struct device_attribute *attr,
					       char *buf)
{
	struct memid_evidence evidence;
	int len;

	memid_class_gather(memid_dev_id(dev), &evidence);
	memid_evidence_format(&evidence, buf);
	len = strlen(buf);
	return len + sysfs_emit_at(buf, len, "\n");
}
static MEMID_ATTR_RO(class_evidence);

static ssize_t memid_sysfs_size_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%lu\n", READ_ONCE(memid_dev_id(dev)->nr_pages) << PAGE_SHIFT);
}
static MEMID_ATTR_RO(size);

static ssize_t memid_sysfs_free_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct memid *id = memid_dev_id(dev);

	return sysfs_emit(buf, "%lu\n", memid_source_of(id)->reach(id) << PAGE_SHIFT);
}
static MEMID_ATTR_RO(free);

static ssize_t memid_sysfs_coherent_show(struct device *dev, struct device_attribute *attr,
					 char *buf)
{
	return sysfs_emit(buf, "%d\n", !READ_ONCE(memid_dev_id(dev)->noncoherent));
}
static MEMID_ATTR_RO(coherent);

static ssize_t memid_sysfs_source_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", memid_source_of(memid_dev_id(dev))->name);
}
static MEMID_ATTR_RO(source);

static ssize_t memid_sysfs_local_cpulist_show(struct device *dev, struct device_attribute *attr,
					      char *buf)
{
	char *cpulist = memid_node_cpulist(memid_dev_id(dev)->nid);
	ssize_t len = cpulist ? sysfs_emit(buf, "%s\n", cpulist) : -ENOMEM;

	kfree(cpulist);
	return len;
}
static MEMID_ATTR_RO(local_cpulist);

static ssize_t memid_sysfs_ranges_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct memid_span span;
	int len = 0;

	memid_for_each_span(&span) {
		if (span.id != memid_dev_id(dev))
			continue;
		len += sysfs_emit_at(buf, len, "0x%lx-0x%lx\n", span.start << PAGE_SHIFT,
				     (span.end << PAGE_SHIFT) - 1);
		if (len == PAGE_SIZE - 1)
			return -EFBIG;
	}
	return len;
}
static MEMID_ATTR_ADMIN_RO(ranges);

static ssize_t memid_sysfs_quota_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	unsigned long quota = READ_ONCE(memid_dev_id(dev)->quota);
	unsigned long size = READ_ONCE(memid_dev_id(dev)->nr_pages);

	return sysfs_emit(buf, "%lu\n", min(quota, size) << PAGE_SHIFT);
}

static ssize_t memid_sysfs_quota_store(struct device *dev, struct device_attribute *attr,
				       const char *buf, size_t count)
{
	unsigned long bytes;
	int err = kstrtoul(buf, 10, &bytes);

	if (err)
		return err;
	WRITE_ONCE(memid_dev_id(dev)->quota, bytes >> PAGE_SHIFT);
	return count;
}
static MEMID_ATTR_RW(quota);

static unsigned int *memid_sysfs_perf_value(struct device *dev, struct device_attribute *attr)
{
	return &memid_dev_id(dev)->perf[container_of(attr, struct perf_attribute, attr)->which];
}

static ssize_t memid_sysfs_perf_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", READ_ONCE(*memid_sysfs_perf_value(dev, attr)));
}

static ssize_t memid_sysfs_perf_store(struct device *dev, struct device_attribute *attr,
				      const char *buf, size_t count)
{
	unsigned int value;
	int err = kstrtouint(buf, 10, &value);

	if (err)
		return err;
	WRITE_ONCE(*memid_sysfs_perf_value(dev, attr), value);
	return count;
}

#define MEMID_PERF_ATTR(name, which) \
	struct perf_attribute perf_attr_##name = { \
		__ATTR(name, 0644, memid_sysfs_perf_show, memid_sysfs_perf_store), which \
	}

static MEMID_PERF_ATTR(read_bandwidth, MEMID_READ_BANDWIDTH);
static MEMID_PERF_ATTR(write_bandwidth, MEMID_WRITE_BANDWIDTH);
static MEMID_PERF_ATTR(read_latency, MEMID_READ_LATENCY);
static MEMID_PERF_ATTR(write_latency, MEMID_WRITE_LATENCY);

static struct attribute *memid_attrs[] = {
	&dev_attr_class.attr,
	&dev_attr_class_reason.attr,
	&dev_attr_class_evidence.attr,
	&dev_attr_size.attr,
	&dev_attr_free.attr,
	&dev_attr_coherent.attr,
	&dev_attr_source.attr,
	&dev_attr_local_cpulist.attr,
	&dev_attr_ranges.attr,
	&dev_attr_quota.attr,
	&perf_attr_read_bandwidth.attr.attr,
	&perf_attr_write_bandwidth.attr.attr,
	&perf_attr_read_latency.attr.attr,
	&perf_attr_write_latency.attr.attr,
	NULL
};

static umode_t memid_sysfs_is_visible(struct kobject *kobj, struct attribute *attr, int index)
{
	if (attr == &dev_attr_quota.attr && !memid_is_device(memid_dev_id(kobj_to_dev(kobj))))
		return 0;
	return attr->mode;
}

static const struct attribute_group memid_group = {
	.attrs = memid_attrs,
	.is_visible = memid_sysfs_is_visible,
};
__ATTRIBUTE_GROUPS(memid);

/* Reads "START-LAST" as the ranges attribute prints it, and returns what follows, or NULL. */
static const char *memid_sysfs_parse_range(const char *text, struct range *range)
{
	char start[sizeof("0xffffffffffffffff")], last[sizeof(start)];
	int len;

	if (sscanf(text, " %18[^-]-%18s%n", start, last, &len) != 2 ||
	    kstrtou64(start, 16, &range->start) || kstrtou64(last, 16, &range->end))
		return NULL;
	return skip_spaces(text + len);
}

static ssize_t memid_sysfs_declare_store(struct device *dev, struct device_attribute *attr,
					 const char *buf, size_t count)
{
	struct range range;
	const char *rest = memid_sysfs_parse_range(buf, &range);
	int class = rest ? memid_class_parse(rest) : -EINVAL;

	return class < 0 ? class : memid_declare(&range, class) ?: count;
}
static MEMID_ATTR_WO(declare);

static ssize_t memid_sysfs_undeclare_store(struct device *dev, struct device_attribute *attr,
					   const char *buf, size_t count)
{
	struct range range;
	const char *rest = memid_sysfs_parse_range(buf, &range);

	return !rest || *rest ? -EINVAL : memid_undeclare(&range) ?: count;
}
static MEMID_ATTR_WO(undeclare);

static struct attribute *root_attrs[] = {
	&dev_attr_declare.attr,
	&dev_attr_undeclare.attr,
	NULL
};
ATTRIBUTE_GROUPS(root);

static void memid_sysfs_release(struct device *dev)
{
	kfree(dev);
}

/* Links the id's device again, since the dax device that it linked may just have gone. */
static int memid_sysfs_link_owner(struct device *dev)
{
	const struct memid *id = memid_dev_id(dev);
	struct device *owner = get_device(id->provider) ?: memid_get_dax_device(id);
	int err = 0;

	sysfs_remove_link(&dev->kobj, "device");
	if (owner)
		err = sysfs_create_link(&dev->kobj, &owner->kobj, "device");
	put_device(owner);
	return err;
}

static int memid_sysfs_add_links(struct device *dev)
{
	struct device *node = memid_get_node_device(memid_dev_id(dev)->nid);
	int err = node ? sysfs_create_link(&dev->kobj, &node->kobj, "node") : -ENODEV;

	put_device(node);
	return err ?: memid_sysfs_link_owner(dev);
}

static u32 root_inode;

/* That of our directory, which is new at each load. It is known once there is an id. */
u32 memid_sysfs_inode(void)
{
	return READ_ONCE(root_inode);
}

static int memid_sysfs_add(struct memid *id)
{
	struct device *dev = kzalloc(sizeof(*dev), GFP_KERNEL);
	int err;

	if (!dev)
		return -ENOMEM;
	dev->id = id->number;
	dev->bus = &memid_bus;
	dev->groups = memid_groups;
	dev->release = memid_sysfs_release;
	dev_set_drvdata(dev, id);
	device_set_pm_not_required(dev);

	/* Delay the uevent until the links exist, so that udev rules can follow them. */
	dev_set_uevent_suppress(dev, true);
	err = device_register(dev);
	if (err) {
		put_device(dev);
		return err;
	}

	err = memid_sysfs_add_links(dev);
	if (err) {
		device_unregister(dev);
		return err;
	}
	WRITE_ONCE(root_inode, kernfs_ino(dev->kobj.parent->sd));
	dev_set_uevent_suppress(dev, false);
	kobject_uevent(&dev->kobj, KOBJ_ADD);
	id->dev = dev;
	return 0;
}

static int memid_sysfs_update(struct memid *id)
{
	int err = 0;

	if (!id->dev)
		return memid_sysfs_add(id);

	if (memid_online(id)) {
		err = memid_sysfs_link_owner(id->dev);
		kobject_uevent(&id->dev->kobj, KOBJ_CHANGE);
	} else {
		device_unregister(id->dev);
		id->dev = NULL;
	}
	return err;
}

/* Shows in sysfs, and tells udev, which ids have appeared, changed size or left. */
static int memid_sysfs_update_all(struct notifier_block *block, unsigned long action, void *arg)
{
	unsigned long number;
	struct memid *id;
	int err = 0;

	memid_for_each(number, id) {
		if (id->nr_pages == (id->dev ? id->announced : 0))
			continue;
		id->announced = id->nr_pages;
		err = memid_sysfs_update(id) ?: err;
	}
	return notifier_from_errno(err);
}

static struct notifier_block change_notifier = {
	.notifier_call = memid_sysfs_update_all,
};

int memid_sysfs_init(void)
{
	memid_register_change_notifier(&change_notifier);
	return subsys_system_register(&memid_bus, root_groups);
}

void memid_sysfs_exit(void)
{
	bus_unregister(&memid_bus);
}
