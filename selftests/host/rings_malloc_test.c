// SPDX-License-Identifier: GPL-2.0
/* What the rings ask of malloc(), which the linker sends through here. */
#include "../harness.h"
#include "rings.h"

static size_t nr_calls, bytes_asked;

/* Calls from this number on fail. */
static size_t first_to_fail = SIZE_MAX;

#define WRAP(name, parameters, arguments, bytes)			\
	void *real_##name parameters __asm__("__real_" #name);		\
	void *wrap_##name parameters __asm__("__wrap_" #name);		\
	void *wrap_##name parameters					\
	{								\
		bytes_asked += (bytes);					\
		return nr_calls++ < first_to_fail ? real_##name arguments : NULL; \
	}

WRAP(malloc, (size_t size), (size), size)
WRAP(calloc, (size_t count, size_t size), (count, size), count * size)
WRAP(realloc, (void *old, size_t size), (old, size), size)
WRAP(reallocarray, (void *old, size_t count, size_t size), (old, count, size), count * size)
WRAP(aligned_alloc, (size_t align, size_t size), (align, size), size)

#define WINDOW 16

TEST(a_million_tasks_pass_through_small_pools_with_no_malloc)
{
	struct memid_rings *rings = new_rings(2, 4096);
	int64_t window[WINDOW], slow, previous = -1;
	static char external[64][64];
	size_t warm = 0;
	char *outer;

	begin(rings);
	outer = alloc(rings, 4096);
	begin(rings);
	/* It holds back retirement in the fallback map, and its slot, to the very end. */
	slow = SUBMIT(rings, WRITES(outer, 64));
	end(rings);
	bytes_asked = 0;

	for (int i = 0; i < 1000000; i++) {
		int64_t *task = &window[i % WINDOW];

		if (i == 10000)
			warm = nr_calls;
		if (i >= WINDOW)
			complete(rings, *task);

		begin(rings);
		*task = SUBMIT(rings, WRITES(alloc(rings, 100), 100), READS(outer, 64),
			       UPDATES(external, 8, { 64, 64 }));
		end(rings);
		ASSERT_TRUE(i ? WAITED_FOR(slow, previous) : WAITED_FOR(slow));
		ASSERT_GT(*task, previous);
		previous = *task;
	}
	EXPECT_EQ(warm, nr_calls);
	EXPECT_GT(bytes_asked, 0);
	EXPECT_LT(bytes_asked, 65536);
	memid_rings_free(rings);
}

TEST(making_rings_survives_each_failure)
{
	struct memid_rings *rings = NULL;
	size_t failures;

	for (failures = 0; !rings; failures++) {
		first_to_fail = nr_calls + failures;
		rings = memid_rings_new(NULL, PAGE);
		ASSERT_TRUE(rings || errno == ENOMEM);
	}
	first_to_fail = SIZE_MAX;
	EXPECT_GT(failures, 2);
	memid_rings_free(rings);
}

/* Every pool has to grow, and each call to malloc() that does it fails once. */
TEST(running_out_of_memory_changes_nothing)
{
	struct memid_rings *rings = new_rings(1, MIB);
	size_t failures = 0, used = 0;
	static char external[4096];
	char *blocks[600];

	begin(rings);
	for (int64_t i = 0; i < (int64_t)ARRAY_SIZE(blocks); i++) {
		struct memid_access accesses[12] = { WRITES(external, 8) };
		size_t count = i < 300 ? 3 : ARRAY_SIZE(accesses);
		int64_t task = -1;

		first_to_fail = nr_calls;
		blocks[i] = memid_scope_alloc(rings, 64, 1);
		first_to_fail = SIZE_MAX;
		if (!blocks[i]) {
			ASSERT_EQ(ENOMEM, errno);
			ASSERT_EQ(used, stats_of(rings, 0).used);
			blocks[i] = alloc(rings, 64);
		}
		used += 64;

		accesses[1] = WRITES(blocks[i], 8, { i < 100 ? 1 : 4, 16 });
		for (size_t j = 2; j < count; j++)
			accesses[j] = READS(external + 8 * j, 8);

		nr_waits = 0;
		for (size_t allowed = 0; task < 0; allowed++) {
			first_to_fail = nr_calls + allowed;
			task = memid_task_submit(rings, accesses, count, note_wait, NULL);
			ASSERT_TRUE(task >= 0 || errno == ENOMEM);
			failures += task < 0;
		}
		first_to_fail = SIZE_MAX;
		ASSERT_EQ(i, task);
		ASSERT_TRUE(i ? WAITED_FOR(i - 1) : !nr_waits);
	}
	EXPECT_GT(failures, 20);

	for (int64_t i = 0; i < (int64_t)ARRAY_SIZE(blocks); i++) {
		complete(rings, SUBMIT(rings, READS(blocks[i], 1)));
		ASSERT_TRUE(WAITED_FOR(i));
		complete(rings, i);
	}
	end(rings);
	EXPECT_EQ(0, stats_of(rings, 0).used);
	memid_rings_free(rings);
}

TEST(an_entry_that_there_is_no_memory_to_split_loses_no_wait)
{
	struct memid_rings *rings = new_rings(1, PAGE);
	static char external[300];
	size_t before;

	/* Splitting these would double them, which the first pool cannot hold. */
	for (int i = 0; i < 34; i++)
		SUBMIT(rings, READS(external, 300));
	before = nr_calls;
	first_to_fail = nr_calls;
	SUBMIT(rings, WRITES(external + 100, 100));
	first_to_fail = SIZE_MAX;
	EXPECT_GT(nr_calls, before);
	EXPECT_EQ(34, nr_waits);

	SUBMIT(rings, WRITES(external + 299, 1));
	EXPECT_EQ(34, nr_waits);
	SUBMIT(rings, WRITES(external, 1));
	EXPECT_EQ(34, nr_waits);
	memid_rings_free(rings);
}

TEST(whole_accesses_that_there_is_no_memory_to_split_lose_no_wait)
{
	struct memid_rings *rings = new_rings(1, PAGE);
	size_t before;
	char *block;

	begin(rings);
	block = alloc(rings, 300);
	SUBMIT(rings, READS(block, 1));
	SUBMIT(rings, WRITES(block, 300));
	for (int i = 0; i < 100; i++)
		SUBMIT(rings, READS(block, 300));
	before = nr_calls;
	first_to_fail = nr_calls;
	SUBMIT(rings, WRITES(block + 100, 100));
	first_to_fail = SIZE_MAX;
	EXPECT_GT(nr_calls, before);
	EXPECT_EQ(101, nr_waits);

	SUBMIT(rings, WRITES(block, 1));
	EXPECT_EQ(101, nr_waits);
	memid_rings_free(rings);
}

TEST_HARNESS_MAIN
