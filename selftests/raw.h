/* SPDX-License-Identifier: GPL-2.0 */
/* The module's own interface, with no library in between. */
#ifndef SELFTEST_RAW_H
#define SELFTEST_RAW_H

#include <linux/memoryids.h>

#include "kernel.h"

#define DEVICE	"/dev/memoryids"
#define IDS_DIR	"/sys/devices/system/memoryids"
#define ID_DIR	IDS_DIR "/memoryid%d"
#define MAX_ID	32

/* The last two arguments of a bind, from a list. */
#define LIST(...) (const int[]){ __VA_ARGS__ }, sizeof((int[]){ __VA_ARGS__ }) / sizeof(int)

struct outcome {
	uint64_t placed[PMBIND_MAX_IDS];
	struct pmbind_report report;
};

int node_of_id(int id);
int id_on(int node);
const int *ids_on(const int *nodes, size_t count);
uint64_t number_in(int id, const char *name);
bool module_has(uint64_t feature);

/* These return 0, or the errno. */
int call(unsigned long command, void *args);
int raw_bind_list(void *addr, size_t len, int mode, unsigned int flags, struct outcome *outcome,
		  const int *list, size_t count);
int raw_bind(void *addr, size_t len, int mode, unsigned int flags, struct outcome *outcome,
	     const int *nodes, size_t count);

/* Populates @id until it is full, and returns the mapping, of which *@taken bytes are there. */
char *exhaust(int id, size_t *taken);

struct pmbind_args args_for(void *addr, size_t len, int mode, unsigned int flags,
			    const uint64_t *ids, size_t count);

/* The caller's bindings in a range as "FIRST-END:MODE:ID,ID ...", in pages from @addr. */
const char *bindings(const char *addr, size_t len);

#endif
