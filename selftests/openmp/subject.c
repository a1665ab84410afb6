// SPDX-License-Identifier: GPL-2.0
/*
 * usage: subject high_bw|large_cap|default predefined|default_mem|null|abort|allocator|interleaved STEP...
 *
 * A plain OpenMP program with two threads. Its allocator is the predefined one, or has that fallback.
 * "allocator" falls back on large_cap, and "interleaved" is that partition with null_fb.
 *
 *	A+B	the main thread allocates A + B MiB. After the last step, thread 0 fills A and thread 1 B.
 *	cA+B	the same by omp_calloc(), aA+B by omp_aligned_alloc(), and rA+B by omp_realloc() of the last, filled block
 *	touch	they fill the blocks now
 *	hold	they leave the blocks so far untouched
 *	wait	from now on, waits until what is filled has been moved to nodes 2 and 3
 *	free	frees the blocks
 *	NxK	the main thread allocates N rows of K KiB, the threads fill every other one, and it frees them.
 *		The same follows with the rows swapped. It prints "mappings" if they have taken many.
 *	loop	each thread allocates, fills and frees a block over and over
 *	pass	the main thread allocates and frees over and over, and thread 1 fills
 *	own	each thread allocates and fills small blocks
 *	private	each thread fills an array from an allocate clause
 *	vast	each thread fills the start of such an array that is larger than all the HBM
 *	fill	the main thread allocates small blocks until many are refused, frees one, and tries again
 *
 * It prints NULL for what is refused, and the nodes of what each thread has filled, as in "2|3".
 */
#include <err.h>
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "nodes.h"

#define MIB		((size_t)1 << 20)
#define HUGE_PAGE	(2 * MIB)
#define MAX_BLOCKS	32
#define SMALL_BLOCKS	500
#define MAX_ROWS	5000
#define ROUNDS		100
#define LOOP_BLOCK	(16 << 10)

static struct block {
	char *addr;
	size_t mib[2];
} blocks[MAX_BLOCKS];

static int nr_blocks, nr_filled, waits;
static omp_allocator_handle_t allocator;

static omp_allocator_handle_t make_allocator(const char *space, const char *way)
{
	int is_high = !strcmp(space, "high_bw"), is_large = !strcmp(space, "large_cap"), count = 1;
	omp_alloctrait_t traits[2] = { { omp_atk_fallback, omp_atv_null_fb } };

	if (!strcmp(way, "predefined"))
		return is_high ? omp_high_bw_mem_alloc : is_large ? omp_large_cap_mem_alloc : omp_default_mem_alloc;
	if (!strcmp(way, "default_mem")) {
		traits[0].value = omp_atv_default_mem_fb;
	} else if (!strcmp(way, "abort")) {
		traits[0].value = omp_atv_abort_fb;
	} else if (!strcmp(way, "allocator")) {
		traits[0].value = omp_atv_allocator_fb;
		traits[count++] = (omp_alloctrait_t){ omp_atk_fb_data, (omp_uintptr_t)omp_large_cap_mem_alloc };
	} else if (!strcmp(way, "interleaved")) {
		traits[count++] = (omp_alloctrait_t){ omp_atk_partition, omp_atv_interleaved };
	}
	return omp_init_allocator(is_high ? omp_high_bw_mem_space : is_large ? omp_large_cap_mem_space :
				  omp_default_mem_space, count, traits);
}

static void allocate(const char *step)
{
	struct block block;
	size_t size;
	char *plus;

	block.mib[0] = strtoul(step + (*step > '9'), &plus, 10);
	block.mib[1] = *plus == '+' ? strtoul(plus + 1, NULL, 10) : 0;
	size = (block.mib[0] + block.mib[1]) * MIB;
	if (!size || nr_blocks == MAX_BLOCKS || (*step == 'r' && (!nr_blocks || nr_filled < nr_blocks)))
		errx(2, "cannot do %s", step);

	if (*step == 'c')
		block.addr = omp_calloc(size, 1, allocator);
	else if (*step == 'a')
		block.addr = omp_aligned_alloc(4096, size, allocator);
	else if (*step == 'r')
		block.addr = omp_realloc(blocks[nr_blocks - 1].addr, size, allocator, allocator);
	else
		block.addr = omp_alloc(size, allocator);

	if (!block.addr) {
		printf("NULL ");
		return;
	}
	if (*step == 'r') {
		nr_filled = --nr_blocks;
		if (block.addr[MIB / 2] != 1)
			errx(2, "omp_realloc() has lost the contents");
	}
	blocks[nr_blocks++] = block;
}

/* Two parts meet between huge pages, since a page can lie on only one node. */
static void fill_block(const struct block *block)
{
	char *bounds[3];

	bounds[0] = block->addr;
	bounds[1] = bounds[0] + block->mib[0] * MIB;
	bounds[2] = bounds[1] + block->mib[1] * MIB;
	if (block->mib[0] && block->mib[1])
		bounds[1] -= (uintptr_t)bounds[1] % HUGE_PAGE;

#pragma omp parallel for schedule(static, 1)
	for (int thread = 0; thread < 2; thread++)
		for (char *page = bounds[thread]; page < bounds[thread + 1]; page += 4096)
			*page = 1;

	if (waits)
		wait_for_nodes(bounds[0], bounds[2] - bounds[0], 2);
	for (int thread = 0; thread < 2; thread++) {
		count_nodes(bounds[thread], bounds[thread + 1] - bounds[thread]);
		print_nodes(thread ? " " : "|");
	}
}

static void fill_blocks(void)
{
	while (nr_filled < nr_blocks)
		fill_block(&blocks[nr_filled++]);
}

static void free_blocks(void)
{
	while (nr_blocks)
		omp_free(blocks[--nr_blocks].addr, allocator);
	nr_filled = 0;
}

static int count_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	int count = 0;

	if (!maps)
		err(2, "maps");
	for (int c; (c = getc(maps)) != EOF;)
		count += c == '\n';
	fclose(maps);
	return count;
}

/* The first bytes of a row may share a page with the runtime's header. */
static void fill_rows(int count, size_t size, int swap)
{
	static char *rows[MAX_ROWS];
	int mappings = count_mappings();

	if (count > MAX_ROWS)
		errx(2, "too many rows");
	for (int i = 0; i < count; i++)
		rows[i] = omp_alloc(size, allocator);
	if (count_mappings() > mappings + 40)
		printf("mappings ");

#pragma omp parallel for schedule(static, 1)
	for (int thread = 0; thread < 2; thread++)
		for (int i = thread ^ swap; i < count; i += 2)
			for (size_t at = 128; at < size; at += 4096)
				rows[i][at] = 1;

	for (int thread = 0; thread < 2; thread++) {
		for (int i = thread ^ swap; i < count; i += 2) {
			if (waits)
				wait_for_nodes(rows[i] + 128, size - 128, 2);
			count_nodes(rows[i] + 128, size - 128);
		}
		print_nodes(thread ? " " : "|");
	}
	for (int i = 0; i < count; i++)
		omp_free(rows[i], allocator);
}

static void fill_rows_twice(const char *step)
{
	for (int swap = 0; swap < 2; swap++)
		fill_rows((int)strtol(step, NULL, 10), strtoul(strchr(step, 'x') + 1, NULL, 10) << 10, swap);
}

static void loop_over_own_blocks(void)
{
#pragma omp parallel for schedule(static, 1)
	for (int thread = 0; thread < 2; thread++)
		for (int round = 0; round < ROUNDS; round++)
			omp_free(memset(omp_alloc(LOOP_BLOCK, allocator), 1, LOOP_BLOCK), allocator);
}

static void pass_blocks_on(void)
{
	for (int round = 0; round < 100; round++) {
		char *block = omp_alloc(LOOP_BLOCK, allocator);

#pragma omp parallel for schedule(static, 1)
		for (int thread = 0; thread < 2; thread++)
			memset(block, 1, thread ? LOOP_BLOCK : 0);
		count_nodes(block, LOOP_BLOCK);
		omp_free(block, allocator);
	}
	print_nodes(" ");
}

static void fill_own_blocks(void)
{
#pragma omp parallel for schedule(static, 1) ordered
	for (int thread = 0; thread < 2; thread++) {
		char *own[SMALL_BLOCKS];

		for (int i = 0; i < SMALL_BLOCKS; i++)
			own[i] = memset(omp_alloc(1 + 100 * i, allocator), 1, 1 + 100 * i);
#pragma omp ordered
		{
			for (int i = 0; i < SMALL_BLOCKS; i++) {
				count_nodes(own[i], 1 + 100 * i);
				omp_free(own[i], allocator);
			}
			print_nodes(thread ? " " : "|");
		}
	}
}

static void fill_private_arrays(void)
{
	char array[256 << 10];

#pragma omp parallel for schedule(static, 1) ordered private(array) allocate(allocator : array)
	for (int thread = 0; thread < 2; thread++) {
		memset(array, 1, sizeof(array));
#pragma omp ordered
		{
			count_nodes(array, sizeof(array));
			print_nodes(thread ? " " : "|");
		}
	}
}

static void fill_vast_private_arrays(void)
{
	static char array[560 << 20];

#pragma omp parallel for schedule(static, 1) ordered private(array) allocate(allocator : array)
	for (int thread = 0; thread < 2; thread++) {
		memset(array, 1, MIB);
#pragma omp ordered
		{
			count_nodes(array, MIB);
			print_nodes(thread ? " " : "|");
		}
	}
}

static void fill_until_refused(void)
{
	size_t size = MIB / 2;
	char *block, *last = NULL;

	for (int refused = 0; refused < 20; refused += !block) {
		block = omp_alloc(size, allocator);
		if (block)
			count_nodes(last = memset(block, 1, size), size);
	}
	print_nodes(" NULL ");
	omp_free(last, allocator);
	printf("%s ", omp_alloc(size, allocator) ? "granted" : "NULL");
}

int main(int argc, char **argv)
{
	if (argc < 4)
		errx(2, "too few arguments");
	allocator = make_allocator(argv[1], argv[2]);
	if (allocator == omp_null_allocator)
		errx(3, "no allocator");

	for (char **step = argv + 3; *step; step++) {
		if (!strcmp(*step, "touch"))
			fill_blocks();
		else if (!strcmp(*step, "wait"))
			waits = 1;
		else if (!strcmp(*step, "hold"))
			nr_filled = nr_blocks;
		else if (!strcmp(*step, "free"))
			free_blocks();
		else if (strchr(*step, 'x'))
			fill_rows_twice(*step);
		else if (!strcmp(*step, "loop"))
			loop_over_own_blocks();
		else if (!strcmp(*step, "pass"))
			pass_blocks_on();
		else if (!strcmp(*step, "own"))
			fill_own_blocks();
		else if (!strcmp(*step, "private"))
			fill_private_arrays();
		else if (!strcmp(*step, "vast"))
			fill_vast_private_arrays();
		else if (!strcmp(*step, "fill"))
			fill_until_refused();
		else
			allocate(*step);
	}
	fill_blocks();
	free_blocks();
	return 0;
}
