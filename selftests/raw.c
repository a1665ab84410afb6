// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "raw.h"

/* -1 if there is no such id. */
int node_of_id(int id)
{
	char path[128], target[128] = "";

	snprintf(path, sizeof(path), ID_DIR "/node", id);
	if (readlink(path, target, sizeof(target) - 1) < 0)
		return -1;
	return (int)field(target, "/node/node");
}

/* The first id of a node, which without the module is the node. */
int id_on(int node)
{
	if (!exists("/sys/module/memoryids"))
		return node;
	for (int id = 0; id < MAX_ID; id++)
		if (node_of_id(id) == node)
			return id;
	die("node %d has no id", node);
}

/* In a buffer that the next call reuses. */
const int *ids_on(const int *nodes, size_t count)
{
	static _Thread_local int ids[PMBIND_MAX_IDS];

	for (size_t i = 0; i < count; i++)
		ids[i] = id_on(nodes[i]);
	return ids;
}

uint64_t number_in(int id, const char *name)
{
	return field(read_text(ID_DIR "/%s", id, name), "");
}

int call(unsigned long command, void *args)
{
	int fd = open(DEVICE, O_RDWR), err;

	if (fd < 0)
		die("cannot open " DEVICE);
	err = ioctl(fd, command, args) ? errno : 0;
	close(fd);
	return err;
}

struct pmbind_args args_for(void *addr, size_t len, int mode, unsigned int flags,
			    const uint64_t *ids, size_t count)
{
	return (struct pmbind_args){
		.size = sizeof(struct pmbind_args),
		.mode = mode,
		.flags = flags,
		.nr_ids = count,
		.addr = (uintptr_t)addr,
		.len = len,
		.ids = (uintptr_t)ids,
	};
}

int raw_bind_list(void *addr, size_t len, int mode, unsigned int flags, struct outcome *outcome,
		  const int *list, size_t count)
{
	uint64_t ids[PMBIND_MAX_IDS];
	struct pmbind_args args = args_for(addr, len, mode, flags, ids, count);
	int err;

	for (size_t i = 0; i < count; i++)
		ids[i] = list[i];
	args.placed = outcome ? (uintptr_t)outcome->placed : 0;
	err = call(MEMORYIDS_IOC_PMBIND, &args);
	if (outcome)
		outcome->report = args.report;
	return err;
}

int raw_bind(void *addr, size_t len, int mode, unsigned int flags, struct outcome *outcome,
	     const int *nodes, size_t count)
{
	return raw_bind_list(addr, len, mode, flags, outcome, ids_on(nodes, count), count);
}

char *exhaust(int id, size_t *taken)
{
	size_t len = number_in(id, "size") / STRIPE * STRIPE + STRIPE;
	/* The bare ioctl does not keep khugepaged from taking pages to another id of the node. */
	char *addr = map(len, MADV_NOHUGEPAGE);

	if (raw_bind_list(addr, len, PMBIND_BIND, PMBIND_F_POPULATE, NULL, LIST(id)) != ENOMEM)
		die("id %d did not fill", id);
	*taken = bytes_present(addr, len);
	return addr;
}

const char *bindings(const char *addr, size_t len)
{
	static char text[4096];
	uint64_t base = (uintptr_t)addr, ids[PMBIND_MAX_IDS] = {};
	struct memoryids_binding_args args = {
		.size = sizeof(args),
		.addr = base,
		.ids = (uintptr_t)ids,
		.max_ids = PMBIND_MAX_IDS,
	};
	FILE *stream = fmemopen(text, sizeof(text), "w");
	int err;

	text[0] = '\0';
	while (!(err = call(MEMORYIDS_IOC_GET_BINDING, &args)) && args.start < base + len) {
		fprintf(stream, "%s%lld-%lld:%u", ftell(stream) ? " " : "",
			PAGES(args.start - base), PAGES(args.start + args.len - base), args.mode);
		for (size_t i = 0; i < args.nr_ids; i++)
			fprintf(stream, "%c%lu", i ? ',' : ':', ids[i]);
		args.addr = args.start + args.len;
	}
	if (err && err != ENOENT)
		die("cannot read a binding");
	fclose(stream);
	return text;
}

bool module_has(uint64_t feature)
{
	struct memoryids_features_args args = { .size = sizeof(args) };

	if (call(MEMORYIDS_IOC_GET_FEATURES, &args))
		die("the module does not tell its features");
	return args.features & feature;
}
