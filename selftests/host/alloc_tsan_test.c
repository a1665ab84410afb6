// SPDX-License-Identifier: GPL-2.0
/* Threads with objects of their own, which meet in the slab caches and the table of blocks. */
#include <pthread.h>

#include "alloc_checks.h"

#define NR_THREADS 4

/* Sizes stay within shared pages, because TSan does not follow mremap(). */
static bool use_everything(size_t round)
{
	struct memid_policy policy = { .flags = round % 2 ? MEMID_POLICY_LAZY : 0 };
	struct memid_buf *buf = memid_buf_new(&policy, 0);
	char *block = NULL;
	bool good = true;

	MEMID_ARENA_SCOPE(memid_arena_default());

	for (size_t size = 8; size <= 1024; size *= 2) {
		block = memid_block_realloc(block, 1, size, 0);
		if (!block || memid_buf_resize(buf, size))
			return false;
		good &= intact(block, size / 2) && intact(memid_buf_data(buf), size / 2);
		fill(block, size);
		fill(memid_buf_data(buf), size);
		filled(memid_arena_default(), size, 0);
	}
	good &= !memid_buf_rebind(buf, NULL, 0) && !memid_block_free(block);
	memid_buf_free(buf);
	return good;
}

static void *work(void *unused)
{
	for (size_t round = 0; round < 1000; round++)
		if (!use_everything(round))
			return "a thread lost its data";
	return NULL;
}

TEST(threads_do_not_race)
{
	pthread_t threads[NR_THREADS];
	void *complaint;

	for (int i = 0; i < NR_THREADS; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, work, NULL));
	for (int i = 0; i < NR_THREADS; i++) {
		ASSERT_EQ(0, pthread_join(threads[i], &complaint));
		EXPECT_EQ(NULL, complaint);
	}
}

TEST_HARNESS_MAIN
