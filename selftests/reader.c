// SPDX-License-Identifier: GPL-2.0
#include <numaif.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "reader.h"

struct reading *reading;

static void read_units(size_t remainder, size_t round)
{
	for (size_t at = remainder * reading->unit; at < LEN; at += EVERY * reading->unit)
		(void)*(volatile char *)(reading->addr + at + round * PAGE % reading->unit);
}

static void *read_for_ever(void *unused)
{
	unsigned short seed[3] = {};
	double next = 0;

	while (reading->is_uniform)
		(void)*(volatile char *)(reading->addr + (size_t)nrand48(seed) % LEN);
	for (size_t round = 0;; round++) {
		read_units(reading->hot, round);
		if (!reading->has_warm || round % 16 || seconds() < next)
			continue;
		for (size_t warm = 1; warm <= 3; warm++)
			read_units(reading->hot - warm, round);
		next = seconds() + 0.05;
	}
	return NULL;
}

/* A stack of the usual size may get a huge page, which would be as hot as any. */
bool start_reading(struct subject *self)
{
	pthread_attr_t small;
	pthread_t thread;

	reading->addr = self->addr;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, MIB / 4);
	return !pthread_create(&thread, &small, read_for_ever, NULL);
}

void share_reading(void)
{
	reading = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (reading == MAP_FAILED)
		die("cannot share a page");
	*reading = (struct reading){ .unit = PAGE, .hot = EVERY - 1 };
}

/* The bytes on @node of the units of @subject that have this @remainder. */
size_t units_on(const struct subject *subject, size_t remainder, int node)
{
	static void *pages[LEN / 4096];
	static int nodes[LEN / 4096];
	size_t nr = 0, bytes = 0;

	for (size_t at = 0; at < LEN; at += PAGE)
		if (at / reading->unit % EVERY == remainder)
			pages[nr++] = subject->addr + at;
	if (move_pages(subject->pid, nr, pages, NULL, nodes, 0))
		die("cannot ask where the pages are");
	while (nr--)
		bytes += nodes[nr] == node ? PAGE : 0;
	return bytes;
}

bool hot_pages_are_on_hbm(const struct subject *subject)
{
	return units_on(subject, reading->hot, HBM_NODE) == HOT;
}

/* Leaves about @room bytes of @node. Most of them would stay on a per-CPU list, where they are not room. */
void shrink(int node, size_t room)
{
	size_t taken;

	munmap(exhaust(id_on(node), &taken), room);
	drain_cpu_lists(node);
}
