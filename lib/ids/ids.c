// SPDX-License-Identifier: MIT
/* The list of ids, as the module shows them in sysfs or through its device. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "../base/error.h"
#include "../base/sysfs.h"
#include "classes.h"
#include "ids.h"
#include "numbering.h"

/* Enough for every other one of the 8,192 CPUs that Linux can have. */
#define CPULIST_SIZE ((size_t)32 << 10)

#define NO_MEMORY "out of memory while listing the ids"

bool memid_has_module(void)
{
	return sysfs_exists(SYSFS_IDS);
}

/* Returns a zeroed entry, valid until the next one is added. */
struct memid_info *list_append(struct memid_list *list)
{
	struct memid_info *entries = reallocarray(list->entries, list->count + 1, sizeof(*entries));
	enum source *sources = reallocarray(list->sources, list->count + 1, sizeof(*sources));

	list->entries = entries ?: list->entries;
	list->sources = sources ?: list->sources;
	if (!entries || !sources) {
		set_error(ENOMEM, NO_MEMORY);
		return NULL;
	}
	sources[list->count] = SOURCE_WHOLE_NODE;
	entries[list->count] = (struct memid_info){};
	return &entries[list->count++];
}

static void free_strings(struct memid_info *info)
{
	free((void *)info->class_name);
	free((void *)info->class_reason);
	free((void *)info->local_cpulist);
	free((void *)info->device);
}

/* The module and the kernel's nodes give their performance attributes the same names. */
void read_performance(struct memid_info *info, int folder, bool with_writes)
{
	info->read_bandwidth = sysfs_number_at(folder, "read_bandwidth");
	info->read_latency = sysfs_number_at(folder, "read_latency");
	if (!with_writes)
		return;
	info->write_bandwidth = sysfs_number_at(folder, "write_bandwidth");
	info->write_latency = sysfs_number_at(folder, "write_latency");
}

/* Frees @link. */
static int node_named(char *link)
{
	int node = number_after("node", link);

	free(link);
	return node;
}

/* Frees @name. An id that has just left passes for one that system calls cannot name. */
static enum source source_named(char *name)
{
	enum source source = SOURCE_SHARED_NODE;

	if (name && !strcmp(name, "whole-node"))
		source = SOURCE_WHOLE_NODE;
	else if (name && !strcmp(name, "device"))
		source = SOURCE_DEVICE;
	free(name);
	return source;
}

/* The node of one of the module's ids, or -1 if sysfs does not show that id. */
int node_of_id(unsigned long id)
{
	return node_named(sysfs_link(SYSFS_IDS "/memoryid%lu/node", id));
}

enum source source_of_id(unsigned long id)
{
	return source_named(sysfs_line(SYSFS_IDS "/memoryid%lu/source", id));
}

/* What no policy depends on. Returns whether it could be read. */
static bool read_details(struct memid_info *info, int folder)
{
	info->free = sysfs_number_at(folder, "free");
	info->coherent = sysfs_number_at(folder, "coherent");
	info->device = sysfs_link_at(folder, "device");
	info->class_reason = sysfs_line_at(folder, "class_reason");
	return info->class_reason;
}

/* Returns whether all could be read. */
static bool read_id(struct memid_info *info, enum source *source, int folder, bool measures)
{
	*source = source_named(sysfs_line_at(folder, "source"));
	info->size = sysfs_number_at(folder, "size");
	read_performance(info, folder, measures);
	info->class_name = sysfs_line_at(folder, "class");
	info->local_cpulist = sysfs_line_at(folder, "local_cpulist");
	info->node = node_named(sysfs_link_at(folder, "node"));
	return info->class_name && info->local_cpulist && info->node >= 0 && (!measures || read_details(info, folder));
}

static int list_add_id(struct memid_list *list, unsigned int id, bool measures)
{
	struct memid_info *info = list_append(list);
	char dir[sizeof(SYSFS_IDS "/memoryid4294967295")];
	bool is_whole = false;
	int folder;

	if (!info)
		return -1;

	snprintf(dir, sizeof(dir), SYSFS_IDS "/memoryid%u", id);
	info->id = id;
	folder = open(dir, O_PATH | O_CLOEXEC);
	if (folder >= 0) {
		is_whole = read_id(info, &list->sources[list->count - 1], folder, measures);
		close(folder);
	}

	if (is_whole)
		return 0;
	if (errno != ENOENT && errno != ENODEV)
		return fail_system("cannot read %s", dir);

	/* The id is coming or going with its memory. */
	free_strings(info);
	list->count--;
	return 0;
}

static int list_add_ids(struct memid_list *list, bool measures)
{
	struct dirent **entries;
	int count = scandir(SYSFS_IDS, &entries, NULL, versionsort);
	int err = 0;

	if (count < 0)
		return fail_system("cannot read " SYSFS_IDS);

	for (int i = 0; i < count; i++) {
		int id = number_after("memoryid", entries[i]->d_name);

		if (id >= 0 && !err)
			err = list_add_id(list, (unsigned int)id, measures);
		free(entries[i]);
	}
	free(entries);
	return err;
}

static struct memid_list *read_list(uint32_t numbering, bool measures)
{
	struct memid_list *list = calloc(1, sizeof(*list));

	if (!list) {
		set_system_error("cannot list the ids");
		return NULL;
	}

	list->numbering = numbering;
	if (memid_has_module() ? list_add_ids(list, measures) : list_add_nodes(list, identify_cpu(), measures)) {
		memid_list_free(list);
		return NULL;
	}
	return list;
}

/* The module may be loaded or unloaded on the way. */
static struct memid_list *read_steady_list(bool measures)
{
	for (;;) {
		uint32_t numbering = current_numbering();
		struct memid_list *list = read_list(numbering, measures);
		int code = errno;

		if (numbering == current_numbering()) {
			errno = code;
			return list;
		}
		memid_list_free(list);
	}
}

/* A bind by number then knows which nodes are GPUs. */
struct memid_list *memid_list_new(void)
{
	struct memid_list *list = read_steady_list(true);

	if (!list || !remember_numbering(list))
		return list;
	memid_list_free(list);
	return NULL;
}

/* Has only what policies depend on. To tell @free, the module would look at every frame of a shared node. */
struct memid_list *list_new_unmeasured(void)
{
	return read_steady_list(false);
}

static int list_add_described(struct memid_list *list, const struct memoryids_id_args *args, const char *cpulist)
{
	struct memid_info *info = list_append(list);

	if (!info)
		return -1;
	*info = (struct memid_info){
		.id = (unsigned int)args->id,
		.node = args->node,
		.size = args->bytes,
		.read_bandwidth = args->read_bandwidth,
		.read_latency = args->read_latency,
		.class_name = strdup(args->class_name),
		.local_cpulist = strdup(cpulist),
	};
	list->sources[list->count - 1] = (enum source)args->source;
	return info->class_name && info->local_cpulist ? 0 : fail(ENOMEM, NO_MEMORY);
}

/* Gives what list_new_unmeasured() does, but far more quickly, to a @caller that has the device. */
struct memid_list *list_new_by_device(const struct target *caller)
{
	struct memid_list *list = calloc(1, sizeof(*list));
	char *cpulist = malloc(CPULIST_SIZE);
	struct memoryids_id_args args = { .size = sizeof(args), .cpulist = (uintptr_t)cpulist, .cpulist_size = CPULIST_SIZE };
	int err = list && cpulist ? 0 : fail(ENOMEM, NO_MEMORY);

	for (; !err && !ioctl(caller->device, MEMORYIDS_IOC_NEXT_ID, &args); args.id++)
		err = list_add_described(list, &args, cpulist);
	if (!err && errno != ENOENT)
		err = fail_system("cannot list the ids");
	free(cpulist);
	if (err) {
		memid_list_free(list);
		return NULL;
	}
	list->numbering = target_features(caller).instance;
	return list;
}

size_t memid_list_count(const struct memid_list *list)
{
	return list->count;
}

const struct memid_info *memid_list_get(const struct memid_list *list, size_t index)
{
	if (index < list->count)
		return &list->entries[index];
	set_error(ERANGE, "no entry %zu in a list of %zu ids", index, list->count);
	return NULL;
}

const struct memid_info *memid_list_find(const struct memid_list *list, unsigned long id)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->entries[i].id == id)
			return &list->entries[i];
	set_error(ENODEV, "no id %lu on this machine; memid-ls lists the ids", id);
	return NULL;
}

/* The id that has all the RAM of @node, or NULL if it holds several or none. */
const struct memid_info *list_sole_id_of(const struct memid_list *list, int node)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->entries[i].node == node && list->sources[i] == SOURCE_WHOLE_NODE)
			return &list->entries[i];
	return NULL;
}

void memid_list_free(struct memid_list *list)
{
	if (!list)
		return;
	for (size_t i = 0; i < list->count; i++)
		free_strings(&list->entries[i]);
	free(list->entries);
	free(list->sources);
	free(list);
}

/* Fails unless @caller can sample accesses, for the sake of @what. */
int check_can_sample(const struct target *caller, const char *what)
{
	if (!target_has_device(caller) && memid_has_module())
		return fail(EACCES, "%s " DEVICE_ADVICE, what);
	if (!target_has_device(caller))
		return fail(EOPNOTSUPP, "%s needs the module; load it with modprobe memoryids", what);
	if (!(target_features(caller).features & MEMORYIDS_FEATURE_SAMPLING))
		return fail(EOPNOTSUPP, "%s needs accessed bits, which this module cannot sample; is it up to date?", what);
	return 0;
}
