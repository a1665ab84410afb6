// SPDX-License-Identifier: MIT
/* The list of ids, as the module shows them in sysfs. */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../base/error.h"
#include "../base/sysfs.h"
#include "ids.h"
#include "numbering.h"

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
		set_error(ENOMEM, "out of memory while listing the ids");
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
void read_performance(struct memid_info *info, const char *directory, bool with_writes)
{
	info->read_bandwidth = sysfs_number("%s/read_bandwidth", directory);
	info->read_latency = sysfs_number("%s/read_latency", directory);
	if (!with_writes)
		return;
	info->write_bandwidth = sysfs_number("%s/write_bandwidth", directory);
	info->write_latency = sysfs_number("%s/write_latency", directory);
}

/* The node of one of the module's ids, or -1 if sysfs does not show that id. */
int node_of_id(unsigned long id)
{
	char *name = sysfs_link(SYSFS_IDS "/memoryid%lu/node", id);
	int node = number_after("node", name);

	free(name);
	return node;
}

/* An id that has just left passes for one that system calls cannot name. */
enum source source_of_id(unsigned long id)
{
	char *name = sysfs_line(SYSFS_IDS "/memoryid%lu/source", id);
	enum source source = SOURCE_SHARED_NODE;

	if (name && !strcmp(name, "whole-node"))
		source = SOURCE_WHOLE_NODE;
	else if (name && !strcmp(name, "device"))
		source = SOURCE_DEVICE;
	free(name);
	return source;
}

/* What no policy depends on. Returns whether it could be read. */
static bool read_details(struct memid_info *info, const char *dir)
{
	info->free = sysfs_number("%s/free", dir);
	info->coherent = sysfs_number("%s/coherent", dir);
	info->device = sysfs_link("%s/device", dir);
	info->class_reason = sysfs_line("%s/class_reason", dir);
	return info->class_reason;
}

static int list_add_id(struct memid_list *list, unsigned int id, bool measures)
{
	struct memid_info *info = list_append(list);
	char dir[sizeof(SYSFS_IDS "/memoryid4294967295")];

	if (!info)
		return -1;

	snprintf(dir, sizeof(dir), SYSFS_IDS "/memoryid%u", id);
	info->id = id;
	list->sources[list->count - 1] = source_of_id(id);
	info->size = sysfs_number("%s/size", dir);
	read_performance(info, dir, measures);
	info->class_name = sysfs_line("%s/class", dir);
	info->local_cpulist = sysfs_line("%s/local_cpulist", dir);
	info->node = node_of_id(id);

	if (info->class_name && info->local_cpulist && info->node >= 0 && (!measures || read_details(info, dir)))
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
	if (memid_has_module() ? list_add_ids(list, measures) : list_add_nodes(list)) {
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

struct memid_list *memid_list_new(void)
{
	return read_steady_list(true);
}

/* Has only what policies depend on. To tell @free, the module would look at every frame of a shared node. */
struct memid_list *list_new_unmeasured(void)
{
	return read_steady_list(false);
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
